"""Tells an engine's package when the engine is imported, before user code can call it."""

from __future__ import annotations

import contextlib
import importlib
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_packages: dict[str, str] = {}


def watch(module: str, package: str) -> None:
    """Call `package.on_import(module)` right after `module` is imported, or now if it was.

    If the package has a `before_import(name)`, that is called just before the module runs.
    """
    if not _packages:
        sys.meta_path.insert(0, _Finder())
    _packages[module] = package
    if module in sys.modules:
        importlib.import_module(package).on_import(sys.modules[module])


@contextlib.contextmanager
def one_run() -> Iterator[None]:
    """Around the life of one simulation: lets imported engines free what the next one needs."""
    before = {name: package.open_resources() for name, package in _imported_with("open_resources")}
    try:
        yield
    finally:
        for name, package in _imported_with("release_since"):
            package.release_since(before.get(name, ()))


def _imported_with(function: str) -> list[tuple[str, Any]]:
    packages = ((name, sys.modules.get(name)) for name in set(_packages.values()))
    return [(name, package) for name, package in packages if hasattr(package, function)]


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _packages:
            return None
        for finder in sys.meta_path:
            if not isinstance(finder, _Finder) and (spec := finder.find_spec(name, path, target)):
                spec.loader = _Loader(spec.loader, _packages[name])  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    def __init__(self, loader: Any, package: str) -> None:
        self._loader = loader
        self._package = package

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        package = importlib.import_module(self._package)
        if hasattr(package, "before_import"):
            package.before_import(module.__name__)
        self._loader.exec_module(module)
        package.on_import(module)
