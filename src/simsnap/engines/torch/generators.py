"""torch's random generators."""

from __future__ import annotations

import sys
from typing import Any

from simsnap.capture.adapter import Loader, References
from simsnap.capture.builtin.base import OnePerProcess, Standard
from simsnap.capture.error_paths import warn_inexact
from simsnap.capture.protocols import Twins
from simsnap.engines.torch.compat import ENGINE
from simsnap.engines.torch.validate import device_named
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Node

import numpy as np
import torch

_THREADS = "threads"


class GeneratorAdapter(Standard):
    yields_to_hooks = True

    def save(self, obj: Any) -> tuple[Any, References]:
        return obj.get_state(), None

    def restore(self, obj: Any, state: Any) -> None:
        obj.set_state(state)

    def engine(self, obj: Any, state: Any) -> Engine:
        return ENGINE

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {"device": str(obj.device), "is global": _is_global(obj), "state": state.numpy()}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        device, is_global = device_named(node.value("device", str)), node.value("is global", bool)
        if is_global:
            obj = _global_generator(device)
        elif obj is None or obj.device != device or _is_global(obj):
            obj = torch.Generator.__new__(cls, device)
        obj.set_state(_state_in(node, "state"))
        return obj

    def transfer(self, twin: Any, obj: Any, state: Any, twins: Twins) -> Any:
        if _is_global(obj) and twin is not obj:
            return NotImplemented
        return super().transfer(twin, obj, state, twins)

    def blank(self, obj: Any) -> Any:
        return GlobalGenerators().blank(obj) if _is_global(obj) else None

    def reseed(self, obj: Any, seed: np.random.SeedSequence) -> None:
        obj.manual_seed(_number(seed))


class GlobalGenerators(OnePerProcess, Standard):
    """The module `torch` stands for the generators of the CPU and of each GPU in use."""

    hidden = None

    def save(self, obj: Any) -> tuple[Any, References]:
        states = {name: each.get_state() for name, each in _global_generators().items()}
        return (states, torch.get_num_threads()), None

    def restore(self, obj: Any, state: Any) -> None:
        for name, generator in _global_generators().items():
            if name in state[0]:
                generator.set_state(state[0][name])
            else:
                # The GPU came into use after the save, so nothing had been drawn on it.
                generator.manual_seed(generator.initial_seed())

    def engine(self, obj: Any, state: Any) -> Engine:
        return ENGINE

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        states = {name: each.numpy() for name, each in state[0].items()}
        return {"module": obj.__name__, _THREADS: state[1], "devices": tuple(states), **states}

    def check(self, obj: Any, node: Node) -> None:
        if (threads := node.value(_THREADS, int)) != torch.get_num_threads():
            warn_inexact(
                f"torch had {threads} threads at the save and has {torch.get_num_threads()} now, "
                f"which may change how sums are rounded; call torch.set_num_threads({threads})"
            )

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        states = {name: _state_in(node, name) for name in node.value("devices", tuple)}
        for name in states:
            _global_generator(device_named(name))
        self.restore(obj, (states, None))
        return sys.modules["torch.random" if node.get("module") == "torch.random" else "torch"]

    def reseed(self, obj: Any, seed: np.random.SeedSequence) -> None:
        generators = _global_generators().values()
        for generator, stream in zip(generators, seed.spawn(len(generators)), strict=True):
            generator.manual_seed(_number(stream))


def _global_generators() -> dict[str, Any]:
    """By device. Asking does not bring a GPU into use."""
    gpus = [kind for kind in _gpu_modules().values() if kind.is_initialized()]
    found = (torch.default_generator, *(each for kind in gpus for each in kind.default_generators))
    return {str(generator.device): generator for generator in found}


def _global_generator(device: Any) -> Any:
    if device.type in _gpu_modules():
        _gpu_modules()[device.type].init()
    return _global_generators()[str(device)]


def _gpu_modules() -> dict[str, Any]:
    return {"cuda": torch.cuda, "xpu": torch.xpu}


def _is_global(generator: Any) -> bool:
    return any(generator is each for each in _global_generators().values())


def _state_in(node: Node, name: str) -> Any:
    """torch checks the state itself when it is set."""
    return torch.from_numpy(node.array(name, np.uint8, (None,)).copy())


def _number(seed: np.random.SeedSequence) -> int:
    return int(seed.generate_state(1, np.uint64)[0])
