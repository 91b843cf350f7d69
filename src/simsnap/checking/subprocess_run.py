"""Makes a trial's runs in a new process."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Callable
from dataclasses import replace
from importlib.machinery import PathFinder
from typing import Any

from simsnap.checking.trial import Trial
from simsnap.platform.pickling import pack
from simsnap.platform.worker_process import call_in_new_process

import cloudpickle


class NewProcess:
    """Packs the functions at once: after a run, the globals that go with them have changed."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        unimportable = {m for f in (trial.build, trial.step) if (m := _unimportable_module(f))}
        for module in unimportable:
            cloudpickle.register_pickle_by_value(module)
        try:
            self._functions = pack((trial.build, trial.step))
        finally:
            for module in unimportable:
                cloudpickle.unregister_pickle_by_value(module)

    def run(self, job: Callable[..., Any], *arguments: Any, hash_seed: int | None = None) -> Any:
        """`job(trial, *arguments)` in a new process. The trial there has no detours."""
        bare = replace(self._trial, build=dict, step=max, detours=())
        env = None if hash_seed is None else {"PYTHONHASHSEED": str(hash_seed)}
        return call_in_new_process(_run, bare, self._functions, job, arguments, env=env)

    def unsaved_run(self, hash_seed: int) -> Any:
        """What a run that is never saved gives in a new process."""
        return self.run(_unsaved_run, hash_seed=hash_seed)


def _run(trial: Trial, functions: bytes, job: Callable[..., Any], arguments: Any) -> Any:
    trial.build, trial.step = pickle.loads(functions)
    return job(trial, *arguments)


def _unsaved_run(trial: Trial) -> Any:
    trial.record()
    return trial.reference


def _unimportable_module(function: Any) -> Any:
    """A test runner may load a file under a name that a new process cannot import."""
    name = getattr(function, "__module__", None) or "__main__"
    module = sys.modules.get(name)
    top = name.partition(".")[0]
    if top in ("__main__", "simsnap") or not getattr(module, "__file__", None):
        return None
    return None if PathFinder.find_spec(top) else module
