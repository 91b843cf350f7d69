"""A restore keeps the live `render_mode`. This warns where that may change what a step does."""

from __future__ import annotations

import dis
import itertools
import re
from types import FunctionType
from typing import Any

from simsnap.capture.error_paths import warn_inexact

_NOT_STEPPING = re.compile(r"__init__|close|.*(render|draw|display|view).*")


def warn_if_it_matters(env: Any, saved: str) -> None:
    """`saved` is the snapshot's mode, as text."""
    live = str(vars(env).get("render_mode"))
    if saved != live and (method := _method_that_depends_on_it(type(env))):
        warn_inexact(
            f"the snapshot was taken with render_mode={saved} and this environment has "
            f"render_mode={live}. {method} depends on it, so the run may not go on exactly; "
            "make the environment with the same render_mode"
        )


def _method_that_depends_on_it(cls: type) -> str | None:
    """Comparing it with "human", to draw a frame, is what every environment does: no matter."""
    for base in cls.__mro__:
        for name, method in vars(base).items():
            if isinstance(method, FunctionType) and not _NOT_STEPPING.fullmatch(name):
                for first, second in itertools.pairwise(dis.get_instructions(method)):
                    is_read = first.opname == "LOAD_ATTR" and first.argval == "render_mode"
                    if is_read and second.argval != "human":
                        return method.__qualname__
    return None
