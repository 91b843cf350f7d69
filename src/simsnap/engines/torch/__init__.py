"""PyTorch. Modules, optimizers and schedulers are plain objects around what these adapters hold."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from simsnap.capture.adapter import Adapter
from simsnap.engines.torch import constants, generators
from simsnap.engines.torch.adapters import TensorAdapter

import torch


def adapter_for(subject: Any) -> Adapter | None:
    """The adapter for one of torch's modules, or for a class that derives from one of torch's."""
    if isinstance(subject, ModuleType):
        return generators.GlobalGenerators() if subject in (torch, torch.random) else None
    if issubclass(subject, torch.Tensor):
        # Such a subclass, as DTensor is, has no memory of its own for simsnap to copy.
        is_wrapper = subject.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
        return None if is_wrapper else TensorAdapter(subject)
    if issubclass(subject, torch.Generator):
        return generators.GeneratorAdapter()
    return constants.ConstantAdapter() if subject in constants.CLASSES else None
