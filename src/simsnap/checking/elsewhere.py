"""Makes a trial's runs in a new process."""

from __future__ import annotations

import pickle
import sys
from dataclasses import replace
from importlib.machinery import PathFinder
from typing import Any

from simsnap.checking.process import call_in_new_process, pack
from simsnap.checking.trial import Trial

import cloudpickle


class Elsewhere:
    """Packs the functions at once: after a run, the globals that go with them have changed."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        stranded = {m for f in (trial.build, trial.step) if (m := _unimportable_module(f))}
        for module in stranded:
            cloudpickle.register_pickle_by_value(module)
        try:
            self._functions = pack((trial.build, trial.step))
        finally:
            for module in stranded:
                cloudpickle.unregister_pickle_by_value(module)

    def run(self, method: str, *arguments: Any, hash_seed: int | None = None) -> Any:
        """`Trial.method(*arguments)` in a new process."""
        bare = replace(self._trial, build=dict, step=max)
        env = None if hash_seed is None else {"PYTHONHASHSEED": str(hash_seed)}
        return call_in_new_process(_run, bare, self._functions, method, arguments, env=env)

    def own_run(self, hash_seed: int) -> Any:
        """What a run that is never saved gives in a new process."""
        return self.run("record", hash_seed=hash_seed)


def _run(trial: Trial, functions: bytes, method: str, arguments: tuple[Any, ...]) -> Any:
    trial.build, trial.step = pickle.loads(functions)
    return getattr(trial, method)(*arguments) or trial.reference


def _unimportable_module(function: Any) -> Any:
    """A test runner may load a file under a name that a new process cannot import."""
    name = getattr(function, "__module__", None) or "__main__"
    module = sys.modules.get(name)
    top = name.partition(".")[0]
    if top in ("__main__", "simsnap") or not getattr(module, "__file__", None):
        return None
    return None if PathFinder.find_spec(top) else module
