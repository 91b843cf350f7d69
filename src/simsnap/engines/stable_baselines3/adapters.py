"""Models, wrappers of vector environments, callbacks and action distributions."""

from __future__ import annotations

import inspect
from typing import Any

from simsnap.capture.adapter import Loader, NotState, References
from simsnap.capture.builtin.base import Standard
from simsnap.capture.class_layout import allocate
from simsnap.engines.stable_baselines3.compat import ENGINE
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Node

# The noise of gSDE, which lasts for several steps.
_NOISE = ("exploration_mat", "exploration_matrices")


class _Walked(Standard):
    """The walk captures its attributes."""

    def engine(self, obj: Any, state: Any) -> Engine:
        return ENGINE

    def blank(self, obj: Any) -> Any:
        return self._new(type(obj))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        return self._new(cls) if obj is None else obj

    def _new(self, cls: type) -> Any:
        return allocate(cls)


class AlgorithmAdapter(_Walked):
    fixed = True


class WrapperAdapter(_Walked):
    fixed = True
    # A table of the class's own members, for looking up attributes.
    hidden = frozenset({"class_attributes"})

    def _new(self, cls: type) -> Any:
        wrapper = allocate(cls)
        wrapper.class_attributes = dict(inspect.getmembers(cls))
        return wrapper


class CallbackAdapter(_Walked):
    # The variables of the running `learn`, which each call gives anew.
    hidden = frozenset({"locals", "globals"})

    def _new(self, cls: type) -> Any:
        callback = allocate(cls)
        callback.locals, callback.globals = {}, {}
        return callback


class LoggerAdapter(NotState):
    def blank(self, obj: Any) -> Any:
        """A copy shares it, as it does Python's loggers."""
        return obj


class DistributionAdapter(_Walked):
    """It keeps the last batch, graph and all, but the policy sets that anew before each use."""

    hidden = frozenset({"distribution", "gaussian_actions", "weights_dist", "_latent_sde", *_NOISE})

    def save(self, obj: Any) -> tuple[Any, References]:
        noise = {name: value for name in _NOISE if (value := vars(obj).get(name)) is not None}
        # An update that takes gradients through the noise draws its own first.
        return noise, {name: value.detach() for name, value in noise.items()}

    def restore(self, obj: Any, state: Any) -> None:
        vars(obj).update(state)

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        self.restore(obj, {name: references[name] for name in _NOISE if name in (references or ())})
