"""The names of classes and functions in a tree, and whose code they are."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Iterator
from types import CodeType, ModuleType
from typing import Any

# A script has these names when it runs, and its own name when it is imported.
_SCRIPT = ("__main__", "__mp_main__")
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_STANDARD_FOLDERS = (os.path.dirname(os.__file__), os.path.join(sys.base_exec_prefix, "lib"))
_HEAP_TYPE = 1 << 9


def module_of(code: Any) -> str:
    """The module that a class or function says it is from."""
    module = getattr(code, "__module__", None)
    if isinstance(module, str):
        return module
    # NumPy's functions name their module only from 2.2 on.
    return "numpy" if type(code).__name__ == "ufunc" else "builtins"


def name_of(code: Any) -> str:
    """`module:qualified.name` for a class or function; a module's name ends in the colon."""
    if issubclass(type(code), ModuleType):
        return f"{code.__name__}:"
    module = module_of(code)
    name = getattr(code, "__qualname__", None) or getattr(code, "__name__", None)
    if not isinstance(name, str):
        name = type(code).__qualname__
    return name if module == "builtins" else f"{module}:{name}"


def split(name: str) -> tuple[str, str]:
    """The module and the qualified name."""
    module, _, qualified = name.rpartition(":")
    return module or "builtins", qualified


def same_name(first: str, second: str) -> bool:
    """Whether two names can mean one thing, given that a script's module has no fixed name."""
    if first == second:
        return True
    (first_module, first_name), (second_module, second_name) = split(first), split(second)
    modules = (first_module, second_module)
    if all(module.partition(".")[0] == "numpy" for module in modules):
        # NumPy 2 moved many of its classes and renamed some, such as `bool_`.
        return bool(first_name) and first_name.rstrip("_") == second_name.rstrip("_")
    return (
        first_name == second_name
        and any(module in _SCRIPT for module in modules)
        and not any(map(is_library_module, modules))
    )


def is_standard_module(name: str) -> bool:
    """Whether a module is part of Python, rather than a user's `wave.py` of the same name."""
    if name in _SCRIPT or name.partition(".")[0] not in sys.stdlib_module_names:
        return False
    file = _file_of(name)
    return file is None or file.startswith(_STANDARD_FOLDERS)


def is_library_module(name: str) -> bool:
    """Whether a module is part of Python or of an installed package, not the user's own."""
    if name in _SCRIPT:
        return False
    if name.partition(".")[0] == "simsnap" or is_standard_module(name):
        return True
    return not _LIBRARY_FOLDERS.isdisjoint((_file_of(name) or "").split(os.sep))


def _file_of(name: str) -> str | None:
    for module in (sys.modules.get(name), sys.modules.get(name.partition(".")[0])):
        # Read from the dict, since a lazy module would import something on getattr.
        file = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str):
            return file
    return None


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """`code`, and that of each function, lambda and comprehension written inside it."""
    yield code
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from nested_code(each)


def resolve(name: str) -> Any:
    """What a loaded module defines under this name, or None. Runs no attribute hooks."""
    module, qualified = split(name)
    for home in (module, "__main__"):
        found: Any = sys.modules.get(home)
        for part in filter(None, qualified.split(".")):
            found = getattr(found, "__dict__", {}).get(part)
            found = found.__func__ if isinstance(found, staticmethod | classmethod) else found
        # A name that a module merely imported is not that module's to give.
        if found is not None and same_name(name_of(found), name):
            return found
    return None


def is_library_definition(code: Any) -> bool:
    """Whether a library gives this very function under its name. Its state is the library's."""
    return _library_definition(name_of(code)) is code


@functools.lru_cache(maxsize=4096)
def _library_definition(name: str) -> Any:
    return resolve(name) if is_library_module(split(name)[0]) else None


def is_nameless(cls: type) -> bool:
    """Whether it is a Python class that its name does not lead to, as one made in a function."""
    return bool(cls.__flags__ & _HEAP_TYPE) and resolve(name_of(cls)) is not cls
