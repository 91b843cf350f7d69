"""The random generators of `random` and NumPy."""

from __future__ import annotations

import _random
import sys
from typing import Any

from simsnap.capture import class_layout
from simsnap.capture.adapter import Adapter, Loader, References
from simsnap.capture.builtin.base import OnePerProcess, Standard
from simsnap.capture.protocols import Twins
from simsnap.model.errors import FormatError, MismatchError
from simsnap.model.tree import Node

import numpy as np

BIT_GENERATOR = "numpy.random.bit_generator:BitGenerator"
_TWISTER_WORDS = 624
# NumPy's setters take these indices unchecked.
_LARGEST_INDEX = {"pos": _TWISTER_WORDS, "buffer_pos": 4}
_SEED_FIELDS: dict[str, Any] = {
    "entropy": (int, tuple),
    "spawn_key": tuple,
    "pool_size": int,
    "n_children_spawned": int,
}
_LARGEST_POOL = 1 << 12


def _flatten(state: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for key, value in state.items():
        if isinstance(value, dict):
            flat.update(_flatten(value, f"{prefix}{key}_"))
        else:
            flat[prefix + key] = value.copy() if isinstance(value, np.ndarray) else value
    return flat


def _shaped_like(template: dict[str, Any], node: Node, prefix: str = "") -> dict[str, Any]:
    """The state in `node`, which must have the fields and types that `template` has."""
    state: dict[str, Any] = {}
    for key, example in template.items():
        if isinstance(example, dict):
            state[key] = _shaped_like(example, node, f"{prefix}{key}_")
        elif isinstance(example, np.ndarray):
            state[key] = node.array(prefix + key, example.dtype, example.shape).copy()
        else:
            state[key] = node.value(prefix + key, type(example))
        if key in _LARGEST_INDEX and not 0 <= state[key] <= _LARGEST_INDEX[key]:
            raise FormatError(f"a generator's {key} cannot be {state[key]}")
    return state


def _number(seed: np.random.SeedSequence) -> int:
    return int.from_bytes(seed.generate_state(4).astype("<u4").tobytes(), "little")


def _quick_to_set(state: dict[str, Any]) -> dict[str, Any]:
    """NumPy sets a Mersenne Twister twenty times faster from a list than from its own array."""
    if state.get("bit_generator") != "MT19937":
        return state
    return {**state, "state": {**state["state"], "key": state["state"]["key"].tolist()}}


class Twister(Standard):
    """random.Random. The spare normal deviate is an attribute."""

    def save(self, obj: Any) -> tuple[Any, References]:
        return _random.Random.getstate(obj), None

    def restore(self, obj: Any, state: Any) -> None:
        _random.Random.setstate(obj, state)

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {"state": np.array(state, np.uint32)}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        obj = _random.Random.__new__(cls) if obj is None else obj
        self.restore(obj, tuple(node.array("state", np.uint32, (_TWISTER_WORDS + 1,)).tolist()))
        return obj

    def transfer(self, twin: Any, obj: Any, state: Any, twins: Twins) -> Any:
        twin = class_layout.allocate(type(obj), 0) if twin is None else twin
        self.restore(twin, state)
        return twin

    def reseed(self, obj: Any, seed: np.random.SeedSequence) -> None:
        _random.Random.seed(obj, _number(seed))
        if hasattr(obj, "gauss_next"):
            obj.gauss_next = None


class RandomModule(OnePerProcess, Standard):
    def save(self, obj: Any) -> tuple[Any, References]:
        return obj.getstate(), None

    def restore(self, obj: Any, state: Any) -> None:
        obj.setstate(state)

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        version, words, spare = state
        return {"version": version, "state": np.array(words, np.uint32), "gauss_next": spare}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        words = tuple(node.array("state", np.uint32, (_TWISTER_WORDS + 1,)).tolist())
        spare = node.value("gauss_next", (float, type(None)))
        sys.modules["random"].setstate((node.value("version", int), words, spare))
        return sys.modules["random"]

    def reseed(self, obj: Any, seed: np.random.SeedSequence) -> None:
        obj.seed(_number(seed))


class NumpyModule(OnePerProcess, Standard):
    def __init__(self, name: str) -> None:
        self._name = name

    def save(self, obj: Any) -> tuple[Any, References]:
        return np.random.get_state(legacy=False), None

    def restore(self, obj: Any, state: Any) -> None:
        np.random.set_state(_quick_to_set(state))

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return _flatten(state)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        self.restore(obj, _shaped_like(self.save(obj)[0], node))
        return sys.modules[self._name]

    def reseed(self, obj: Any, seed: np.random.SeedSequence) -> None:
        np.random.seed(seed.generate_state(4))


class Seeds(Standard):
    """A SeedSequence counts the generators spawned from it, and `reseed` changes the rest."""

    def save(self, obj: Any) -> tuple[Any, References]:
        return (obj.entropy, obj.spawn_key, obj.pool_size, obj.n_children_spawned), None

    def restore(self, obj: Any, state: Any) -> None:
        entropy, key, size, children = state
        is_same = obj.entropy is entropy and obj.spawn_key == key and obj.pool_size == size
        if not (is_same and obj.n_children_spawned == children):
            np.random.SeedSequence.__init__(obj, **dict(zip(_SEED_FIELDS, state, strict=True)))

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        entropy, key, *counts = state
        entropy = int(entropy) if np.ndim(entropy) == 0 else tuple(map(int, entropy))
        return dict(zip(_SEED_FIELDS, (entropy, tuple(map(int, key)), *counts), strict=True))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        values = {name: node.value(name, kind) for name, kind in _SEED_FIELDS.items()}
        if values["pool_size"] > _LARGEST_POOL:
            raise FormatError(f"a seed pool of {values['pool_size']} words is past the limit")
        return self.transfer(obj, None, tuple(values.values()), None)

    def transfer(self, twin: Any, obj: Any, state: Any, twins: Twins | None) -> Any:
        # One with other entropy may be the user's seed for other things too, so it is replaced.
        is_same = twin is not None and (twin is obj or _is_equal(self.save(twin)[0][:3], state[:3]))
        if not is_same:
            return np.random.SeedSequence(**dict(zip(_SEED_FIELDS, state, strict=True)))
        self.restore(twin, state if twin is obj else (twin.entropy, *state[1:]))
        return twin

    def reseed(self, obj: Any, seed: np.random.SeedSequence) -> None:
        self.restore(obj, (seed.entropy, seed.spawn_key, obj.pool_size, 0))


def _is_equal(first: tuple[Any, ...], second: tuple[Any, ...]) -> bool:
    """The entropy, which comes first, may be an array or a list."""
    is_plain = type(first[0]) is type(second[0]) is int
    is_same = first[0] == second[0] if is_plain else np.array_equal(first[0], second[0])
    return bool(is_same) and first[1:] == second[1:]


def _set_seeds(bits: Any, seeds: Any) -> None:
    """NumPy has no setter. Both calls also change the state, which the caller then sets."""
    if seeds is None:
        bits._legacy_seeding(0)
    else:
        type(bits).__init__(bits, seeds)


class Bits(Standard):
    def save(self, obj: Any) -> tuple[Any, References]:
        seeds = obj._seed_seq
        return (obj.state, seeds), {"seed_seq": seeds}

    def restore(self, obj: Any, state: Any) -> None:
        if obj._seed_seq is not state[1]:
            _set_seeds(obj, state[1])
        obj.state = _quick_to_set(state[0])

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return _flatten(state[0])

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        obj = cls(0) if obj is None else obj
        self.restore(obj, (_shaped_like(obj.state, node), loader.reference(node, "seed_seq")))
        return obj

    def transfer(self, twin: Any, obj: Any, state: Any, twins: Twins) -> Any:
        seeds = twins[state[1]]
        twin = type(obj)(0 if seeds is None else seeds) if twin is None else twin
        self.restore(twin, (state[0], seeds))
        return twin

    def reseed(self, obj: Any, seed: np.random.SeedSequence) -> None:
        obj.state = _quick_to_set(type(obj)(seed).state)


class Generator(Standard):
    def save(self, obj: Any) -> tuple[Any, References]:
        bits = obj.bit_generator
        return bits, {"bit_generator": bits}

    def restore(self, obj: Any, state: Any) -> None:
        if obj.bit_generator is not state:
            np.random.Generator.__init__(obj, state)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        bits = _bit_generator(node, loader)
        if obj is None:
            obj = np.random.Generator.__new__(cls)
        self.restore(obj, bits)
        return obj

    def transfer(self, twin: Any, obj: Any, state: Any, twins: Twins) -> Any:
        twin = np.random.Generator.__new__(type(obj)) if twin is None else twin
        self.restore(twin, twins[state])
        return twin


class Legacy(Standard):
    """A RandomState keeps a spare normal deviate beside its bit generator."""

    def save(self, obj: Any) -> tuple[Any, References]:
        bits = obj._bit_generator
        return (bits, obj.get_state(legacy=False)), {"bit_generator": bits}

    def restore(self, obj: Any, state: Any) -> None:
        if obj._bit_generator is not state[0]:
            np.random.RandomState.__init__(obj, state[0])
        obj.set_state(_quick_to_set(state[1]))

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {name: state[1][name] for name in ("has_gauss", "gauss")}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        bits = _bit_generator(node, loader)
        if obj is None:
            obj = np.random.RandomState.__new__(cls)
        spare = {"has_gauss": node.value("has_gauss", int), "gauss": node.value("gauss", float)}
        self.restore(obj, (bits, bits.state | spare))
        return obj

    def reseed(self, obj: Any, seed: np.random.SeedSequence) -> None:
        """Its bit generator has a path, and so a seed, of its own."""
        obj.set_state(_quick_to_set(obj._bit_generator.state | {"has_gauss": 0, "gauss": 0.0}))


def _bit_generator(node: Node, loader: Loader) -> Any:
    bits = loader.reference(node, "bit_generator")
    if not isinstance(bits, np.random.BitGenerator):
        raise MismatchError(f"a {type(bits).__name__} is not a bit generator")
    return bits


def global_generator(module: str) -> Any:
    """The generator behind the functions of `random` or `numpy.random`; None if not imported."""
    return getattr(getattr(sys.modules.get(module), "random", None), "__self__", None)


def holds_global_generator(module: str, held: list[Any]) -> bool:
    """Whether one of the `held` objects stands for that generator."""
    top = module.partition(".")[0]
    stand_ins = [sys.modules.get(each) for each in (module, top, f"{top}.random")]
    return not {*map(id, stand_ins), id(global_generator(module))}.isdisjoint(map(id, held))


ADAPTERS: dict[str, Adapter] = {
    "_random:Random": Twister(),
    "numpy.random.bit_generator:SeedSequence": Seeds(),
    "numpy.random._generator:Generator": Generator(),
    "numpy.random.mtrand:RandomState": Legacy(),
}
MODULES: dict[str, Adapter] = {
    "random": RandomModule(),
    "numpy": NumpyModule("numpy"),
    "numpy.random": NumpyModule("numpy.random"),
}
