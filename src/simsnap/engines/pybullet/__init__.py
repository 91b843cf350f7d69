"""PyBullet."""

from types import ModuleType


def on_import(module: ModuleType) -> None:
    """Called right after `pybullet` is imported."""


def adapter_for(subject: object) -> None:
    """The adapter for a class of PyBullet's, or for the module itself."""
