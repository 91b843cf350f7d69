"""What can change a simulation's results besides its engine: Python, NumPy, libc, the CPU."""

from __future__ import annotations

import functools
import importlib
import platform
import sys

from simsnap.model.snapshot import Origin

import numpy as np


@functools.cache
def describe() -> dict[str, str]:
    """The fields of an `Origin` for this process."""
    return {
        "platform": f"{sys.platform}-{platform.machine()}",
        "python": platform.python_version(),
        "numpy": np.__version__,
        "libc": " ".join(platform.libc_ver()).strip() or platform.platform(terse=True),
        "cpu": " ".join(name for name, has in _cpu_features().items() if has),
    }


def differences(saved: Origin, now: Origin) -> list[str]:
    """One clause for each difference that may change results. A file may not say, then none."""
    sides = {
        "Python ": [origin.python.rpartition(".")[0] for origin in (saved, now)],
        "NumPy ": [saved.numpy, now.numpy],
        "the C library ": [saved.libc, now.libc],
    }
    found = [
        f"the snapshot is from {what}{then} and this is {what}{here}"
        for what, (then, here) in sides.items()
        if then and then != here
    ]
    had, has = set(saved.cpu.split()), set(now.cpu.split())
    # Each NumPy knows other features, so one that only a single side knows says nothing.
    lost = (had - has) & _cpu_features().keys()
    gained = has - had if saved.numpy == now.numpy else set()
    if lost or gained:
        found.append(
            f"the snapshot is from a processor with {_features(lost, gained)} "
            f"and this is one with {_features(gained, lost)}"
        )
    return found


def _features(present: set[str], absent: set[str]) -> str:
    return " ".join(sorted(present)) or f"no {' '.join(sorted(absent))}"


def _cpu_features() -> dict[str, bool]:
    """As NumPy found them. It, BLAS and libm choose their code by these."""
    core = "core" if np.__version__.startswith("1.") else "_core"
    features: dict[str, bool] = importlib.import_module(
        f"numpy.{core}._multiarray_umath"
    ).__cpu_features__
    return features
