"""Finds what a simulation's code uses from outside the simulation, by reading its bytecode."""

from __future__ import annotations

import ctypes
import functools
import re
import sys
import types
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from simsnap.capture import registry
from simsnap.capture.naming import is_library_module, is_standard_module, module_of, nested_code

#: Modules whose functions draw on a generator of the whole process.
GENERATORS = ("random", "numpy.random")
_NOT_DRAWS = frozenset({"seed", "getstate", "setstate", "get_state", "set_state"})
_TORCH_DRAWS = re.compile(r"rand(n|int|perm)?(_like)?|bernoulli|multinomial|normal|poisson")
_NEVER_READ = frozenset({"numpy", "scipy", "simsnap"})
_VARIABLE_LOADS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "LOAD_FAST", "STORE_FAST_LOAD_FAST")
_CACHED = functools._lru_cache_wrapper
# What engines and environments call the function that advances them.
_STEP = re.compile(r"(mj_|dWorld)?(quick)?step[12]?(Simulation)?|act", re.IGNORECASE)
_MOST_FUNCTIONS = 4096


@dataclass(eq=False)
class Uses:
    """What some functions use, themselves or through the functions that they call."""

    #: For each of GENERATORS that is drawn on, one place where.
    generators: dict[str, str] = field(default_factory=dict)
    #: The same modules. These are not forgotten once a warning has named them.
    drawn_on: set[str] = field(default_factory=set)
    #: For each engine that keeps its worlds in its module, the names of the functions called.
    calls: dict[str, set[str]] = field(default_factory=dict)
    #: The code that makes those calls, with its globals.
    callers: dict[types.CodeType, dict[str, Any]] = field(default_factory=dict)
    #: The globals and class attributes that hold an engine's object: their holder, by name.
    variables: dict[str, dict[str, Any] | type] = field(default_factory=dict)
    #: The user's methods under `functools.lru_cache`, whose entries are kept by the class.
    caches: dict[str, Any] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.generators or self.calls or self.variables or self.caches)


_NOTHING = Uses()
_of_definition: weakref.WeakKeyDictionary[Any, Uses] = weakref.WeakKeyDictionary()
# By id, since equal code in two modules has different globals.
_of_code: dict[int, tuple[types.CodeType, Uses]] = {}


def uses_of(user: Any) -> Uses:
    """Of a function, a module, or the class of any other object."""
    if type(user) is types.FunctionType:
        return uses_of_function(user)
    return uses_of_definition(user if issubclass(type(user), types.ModuleType) else type(user))


def uses_of_function(function: types.FunctionType) -> Uses:
    """Of one function."""
    code = function.__code__
    if id(code) not in _of_code:
        if len(_of_code) >= _MOST_FUNCTIONS:
            _of_code.clear()
        _of_code[id(code)] = code, _read([function])
    return _of_code[id(code)][1]


def uses_of_definition(subject: type | types.ModuleType) -> Uses:
    """Of the methods that an instance of a class can run later, or of a module's functions."""
    # A metaclass that defines equality makes its classes unhashable.
    if type(subject).__hash__ is None:
        return _NOTHING
    if subject not in _of_definition:
        is_class = isinstance(subject, type)
        bases: Any = subject.__mro__ if isinstance(subject, type) else ()
        bases = [base for base in bases if _is_read(module_of(base))]
        members: list[tuple[Any, str, Any]] = [
            (holder, name, value)
            for holder in (bases if is_class else [subject])
            for name, value in list(vars(holder).items())
            if name not in ("__init__", "__post_init__", "__del__")
            # A library's class methods are other ways to make an instance, and `seed` sets one up.
            and not (
                (type(value) is classmethod or name == "seed")
                and is_library_module(module_of(holder))
            )
        ]
        uses = _read(each for _, _, value in members for each in functions_in(value))
        if is_class:
            uses.variables |= {name: base for base, name, value in members if _is_engine(value)}
            uses.caches = {
                f"{base.__qualname__} {name}": cached
                for base, name, value in members
                if type(cached := value.fget if type(value) is property else value) is _CACHED
                and not is_library_module(module_of(base))
            }
        _of_definition[subject] = uses
    return _of_definition[subject]


def functions_in(member: Any) -> Iterator[types.FunctionType]:
    """The Python functions behind a member of a class or module. Runs no attribute hooks."""
    cls = type(member)
    if cls is types.FunctionType:
        yield member
        # A decorator keeps the function that it wraps in a cell.
        inner = (cell_contents(cell) for cell in member.__closure__ or ())
        yield from (each for each in inner if type(each) is types.FunctionType)
    elif cls in (staticmethod, classmethod):
        yield from functions_in(member.__func__)
    elif cls is property:
        yield from (*functions_in(member.fget), *functions_in(member.fset))
    elif cls in (functools.cached_property, functools.partial):
        yield from functions_in(member.func)
    elif cls is _CACHED:
        yield from functions_in(member.__wrapped__)


def _read(start: Iterable[types.FunctionType]) -> Uses:
    uses = Uses()
    pending = list(dict.fromkeys(start))
    seen = set(pending)
    for function in pending:
        home = _home(function)
        for name, value in _values_loaded(function) if _is_read(home) else ():
            _note(uses, function, name, value)
            # Making an object runs its __init__. Its other methods count once it is held.
            is_class = issubclass(type(value), type)
            for callee in functions_in(vars(value).get("__init__") if is_class else value):
                is_near = _package(_home(callee)) == _package(home)
                if callee not in seen and (is_near or not is_library_module(_home(callee))):
                    seen.add(callee)
                    pending.append(callee)
    return uses


def _note(uses: Uses, function: types.FunctionType, global_name: str | None, value: Any) -> None:
    if name := _function_name(value):
        for module in (*GENERATORS, *registry.implied_engines):
            if getattr(sys.modules.get(module), "__dict__", {}).get(name) is value:
                if module not in GENERATORS:
                    uses.calls.setdefault(module, set()).add(name)
                    uses.callers[function.__code__] = function.__globals__
                elif name not in _NOT_DRAWS and _is_bound_to_generator(value):
                    uses.generators.setdefault(module, f"{function.__qualname__} calls {name}")
                    uses.drawn_on.add(module)
    if _draws_on_torch(function, value):
        uses.generators.setdefault("torch", f"{function.__qualname__} calls {value.__name__}")
        uses.drawn_on.add("torch")
    # Code that only reads a world, as an agent does, must not take it along when it is restored.
    if global_name is not None and _steps(function.__code__) and _is_engine(value):
        uses.variables[global_name] = function.__globals__


def _draws_on_torch(function: types.FunctionType, value: Any) -> bool:
    if issubclass(type(value), type):
        return module_of(value).startswith("torch.distributions.") and hasattr(value, "sample")
    if not _TORCH_DRAWS.fullmatch(_function_name(value) or "") or module_of(value) != "torch":
        return False
    # The names of a call's keyword arguments are a tuple among the constants.
    constants = (each for code in nested_code(function.__code__) for each in code.co_consts)
    return not any(type(each) is tuple and "generator" in each for each in constants)


def _steps(code: types.CodeType) -> bool:
    return any(_STEP.fullmatch(name) for each in nested_code(code) for name in each.co_names)


def _function_name(value: Any) -> str | None:
    cls = type(value)
    if issubclass(cls, ctypes._CFuncPtr):  # type: ignore[attr-defined]
        # Made from a prototype, it knows no name.
        spaces = (
            getattr(sys.modules.get(each), "__dict__", {}) for each in registry.implied_engines
        )
        return next((key for each in spaces for key, found in each.items() if found is value), None)
    is_function = cls in (types.FunctionType, types.MethodType) or "function" in cls.__name__
    return getattr(value, "__name__", None) if is_function else None


def _is_bound_to_generator(function: Any) -> bool:
    return type(getattr(function, "__self__", None)).__name__ in ("Random", "RandomState")


def _is_engine(value: Any) -> bool:
    cls = type(value)
    return not issubclass(cls, type | types.ModuleType) and registry.is_engine_class(cls)


def _values_loaded(function: types.FunctionType) -> Iterator[tuple[str | None, Any]]:
    """What each `name` or `module.name` stands for now, with the name if it is a global."""
    import dis

    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    local = {name: cell_contents(cell) for name, cell in cells}
    for code in nested_code(function.__code__):
        value: Any = None
        imported = None
        for step in dis.get_instructions(code):
            operation = step.opname
            # Newer Pythons join two instructions into one, with a name for each.
            name = step.argval[-1] if "_FAST" in operation and step.argrepr.count(",") else None
            name, found = name or step.argval, None
            if operation == "EXTENDED_ARG":
                continue
            if operation in ("LOAD_GLOBAL", "LOAD_NAME"):
                found = function.__globals__.get(name)
            elif operation.startswith(_VARIABLE_LOADS):
                found = local.get(name)
            elif operation in ("LOAD_ATTR", "LOAD_METHOD") and type(value) is types.ModuleType:
                found = vars(value).get(name)
            elif operation == "IMPORT_NAME":
                found = imported = sys.modules.get(name)
            elif operation == "IMPORT_FROM":
                found = getattr(imported, "__dict__", {}).get(name)
            if operation.startswith(("STORE_FAST", "STORE_DEREF")) and value is not None:
                stored = step.argval[0] if isinstance(step.argval, tuple) else name
                local[stored] = value
                found = value if stored == name and "LOAD" in operation else found
            if found is not None:
                yield name if operation in ("LOAD_GLOBAL", "LOAD_NAME") else None, found
            value = found


def cell_contents(cell: types.CellType) -> Any:
    """None for an empty cell."""
    try:
        return cell.cell_contents
    except ValueError:
        return None


def _home(function: types.FunctionType) -> str:
    return str(function.__globals__.get("__name__"))


def _package(module: str) -> str:
    return module.partition(".")[0]


def _is_read(module: str) -> bool:
    """An engine's own classes are its adapters' business, but a trainer draws as users do."""
    is_engine = registry.is_engine_module(module) and _package(module) != "stable_baselines3"
    is_ours = is_engine or _package(module) in _NEVER_READ
    return not (is_ours or is_standard_module(module))
