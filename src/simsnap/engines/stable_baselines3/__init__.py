"""Stable-Baselines3. The walk captures its objects; these adapters keep it out of their scratch."""

from __future__ import annotations

from typing import Any

from simsnap.capture.adapter import Adapter
from simsnap.capture.class_layout import native_base
from simsnap.engines.stable_baselines3 import adapters, subproc

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.distributions import Distribution
from stable_baselines3.common.logger import KVWriter, Logger
from stable_baselines3.common.vec_env import SubprocVecEnv, VecEnvWrapper

_ADAPTERS: dict[type | tuple[type, ...], type[Adapter]] = {
    (Logger, KVWriter): adapters.LoggerAdapter,
    BaseAlgorithm: adapters.AlgorithmAdapter,
    SubprocVecEnv: subproc.SubprocAdapter,
    VecEnvWrapper: adapters.WrapperAdapter,
    BaseCallback: adapters.CallbackAdapter,
    Distribution: adapters.DistributionAdapter,
}


def adapter_for(subject: Any) -> Adapter | None:
    """The adapter for a class that derives from one of Stable-Baselines3's."""
    if not isinstance(subject, type) or native_base(subject) is not object:
        return None
    return next((make() for base, make in _ADAPTERS.items() if issubclass(subject, base)), None)
