"""Tells an engine's package when the engine is imported, before user code can call it."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_packages: dict[str, str] = {}


def watch(module: str, package: str) -> None:
    """Call `package.on_import(module)` right after `module` is first imported, if ever."""
    if not _packages:
        sys.meta_path.insert(0, _Finder())
    _packages[module] = package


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
        self._loader.exec_module(module)
        importlib.import_module(self._package).on_import(module)
