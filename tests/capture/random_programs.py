"""Random programs over Python and NumPy objects, and a description of a graph without simsnap.

A program makes all its choices from its own generator, so running it again is a replay.
"""

import array
import collections
import dataclasses
import functools
import itertools
import random
import types

import numpy as np

CONSTANTS = [np.arange(3.0), {"gain": [0.5]}, np.eye(2)]
KEYS = "abcd"


class Box:
    pass


class Slotted:
    __slots__ = tuple(KEYS)


class AttrDict(dict):
    def __init__(self):
        self.__dict__ = self


@dataclasses.dataclass(frozen=True, eq=False)
class Frozen:
    value: object


def accumulator(start):
    def add(amount):
        nonlocal start
        start += amount
        return start

    return add


def scaled(items, amount):
    return amount * len(items)


class Program:
    """`pool` has every object that may be changed next. `dice` is part of the state."""

    def __init__(self, seed):
        self.dice, self.pool = random.Random(seed), [Box()]
        self.observation = np.zeros(2)

    def step(self):
        """Change something, and hand out a record that the program never changes again."""
        holder = self.dice.choice(self.pool)
        if self.dice.random() < 0.35:
            self.pool.append(self._make(holder))
        elif len(self.pool) > 12 and self.dice.random() < 0.2:
            del self.pool[self.dice.randrange(len(self.pool))]
        else:
            self._change(holder)
        self.observation = self.observation + self.dice.random()
        self.info = {"size": [len(self.pool)], "tail": self.observation[1:]}
        return self.observation, self.info

    def _make(self, like):
        dice = self.dice
        if isinstance(like, np.ndarray) and like.ndim and len(like) and dice.random() < 0.8:
            if like.dtype.names and dice.random() < 0.5:
                return like[dice.randrange(len(like))]
            return dice.choice([like[dice.randrange(2) :: dice.choice((1, 2, -1))], like.T])
        if isinstance(like, bytearray | array.array) and dice.random() < 0.8:
            return np.frombuffer(like, np.uint8)
        if isinstance(like, Box) and dice.random() < 0.3:
            return vars(like)
        makers = [
            *(list, dict, set, Box, Slotted, AttrDict, collections.OrderedDict),
            lambda: collections.deque(maxlen=3),
            lambda: np.arange(6.0),
            lambda: np.arange(6).reshape(2, 3),
            lambda: np.zeros(3, [("x", "f8"), ("n", "i2")]),
            lambda: np.full(3, None),
            lambda: bytearray(4),
            lambda: array.array("B", bytes(4)),
            lambda: accumulator(dice.random()),
            lambda: functools.partial(scaled, [like]),
            lambda: functools.lru_cache(2)(accumulator(0.0)),
            lambda: np.random.default_rng(dice.randrange(9)),
            lambda: enumerate(itertools.cycle([1, 2, 3])),
        ]
        return dice.choice(makers)()

    def _value(self):
        dice, other = self.dice, self.dice.choice(self.pool)
        frozen = np.frombuffer(bytes([dice.randrange(9)] * 2), np.uint8)
        plain = [dice.random(), None, dice.choice(CONSTANTS), CONSTANTS[2][dice.randrange(2)]]
        return dice.choice([*plain, other, other, (1, other), Frozen(other), frozen])

    def _change(self, holder):
        key, value, number = self.dice.choice(KEYS), self._value(), self.dice.randrange(9)
        if isinstance(holder, np.ndarray) and holder.dtype == object:
            holder[: number % 2 + 1] = number
        elif isinstance(holder, np.ndarray | np.void) and holder.dtype.names:
            holder["x"] += number
        elif isinstance(holder, np.ndarray):
            holder += number
        elif isinstance(holder, bytearray | array.array):
            holder[number % 4] = number
        elif isinstance(holder, list | collections.deque):
            holder.pop() if holder and value is None else holder.append(value)
        elif isinstance(holder, set):
            holder ^= {number * 8}
        elif isinstance(holder, dict):
            holder.pop(key, None) if value is None else holder.update({key: value})
        elif isinstance(holder, Box | Slotted):
            setattr(holder, key, value)
        elif isinstance(holder, np.random.Generator):
            self.drawn = holder.random()
        else:
            self.drawn = holder(number % 3) if callable(holder) else next(holder)


def describe(value, seen=None):
    """Everything about a graph: values, order, aliases, shared memory, constants."""
    seen = {} if seen is None else seen
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, tuple):
        return [describe(item, seen) for item in value]
    if id(value) in seen:
        return "alias", seen[id(value)][0]
    seen[id(value)] = len(seen), value
    constant = [value is each for each in CONSTANTS]
    if isinstance(value, np.ndarray | np.void | bytearray | array.array):
        buffers = [CONSTANTS[2], *(each for _, each in seen.values())]
        shared = [np.shares_memory(_memory(value), _memory(each)) for each in buffers]
        flags = _memory(value).flags
        return type(value), constant, repr(_memory(value).tolist()), shared, flags.writeable
    return type(value), constant, [describe(part, seen) for part in _parts(value)]


def _memory(value):
    if isinstance(value, bytearray | array.array):
        return np.frombuffer(value, np.uint8)
    return np.asarray(value) if isinstance(value, np.ndarray | np.void) else np.empty(0)


def _parts(value):
    if isinstance(value, dict):
        return [*value.items(), getattr(value, "__dict__", None) is value]
    if isinstance(value, list | set | collections.deque):
        return list(value)
    if isinstance(value, Slotted):
        return [getattr(value, key, "unset") for key in KEYS]
    if isinstance(value, random.Random):
        return [hash(value.getstate()[1])]
    if isinstance(value, np.random.Generator):
        return [repr(value.bit_generator.state)]
    if isinstance(value, types.FunctionType):
        return [value.__name__, *(cell.cell_contents for cell in value.__closure__ or ())]
    if isinstance(value, functools.partial):
        return [value.func, value.args]
    if hasattr(value, "cache_info"):
        return [tuple(value.cache_info()), value.__wrapped__]
    # An iterator shows its state in what the program draws from it later.
    return [] if isinstance(value, enumerate) else [vars(value)]


class PlainProgram(Program):
    """Makes only what a restore into another instance can take without the tree."""

    def _make(self, like):
        while True:
            made = super()._make(like)
            is_array = isinstance(made, np.ndarray)
            if is_array and (made.dtype == object or not isinstance(like, np.ndarray | Box)):
                is_plain = made.dtype != object and made.base is None
            else:
                is_plain = not isinstance(made, AttrDict | np.void)
            if is_plain and made is not getattr(like, "__dict__", None):
                return made

    def _value(self):
        other = self.dice.choice(self.pool)
        return self.dice.choice([self.dice.random(), None, other, (1, other), np.ones(2)[::-1]])
