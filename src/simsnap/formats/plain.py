"""Takes parsed input for what it should be, or refuses it.

The JSON parser keeps numbers as their text, so a number may stand for a string and the reverse.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from simsnap.model.errors import FormatError

_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,20}(\.0)?")


def text(found: Any) -> str:
    """A string."""
    if type(found) is str:
        return found
    raise _unexpected("a string", found)


def integer(found: Any) -> int:
    """A whole number of at most 20 digits, or the text of one."""
    if type(found) is int:
        return found
    if type(found) is str and _WHOLE_NUMBER.fullmatch(found):
        return int(found.removesuffix(".0"))
    raise _unexpected("a whole number", found)


def listed(found: Any) -> Sequence[Any]:
    """A list; a missing one is empty."""
    if isinstance(found, list | tuple):
        return found
    if found is None:
        return ()
    raise _unexpected("a list", found)


def keyed(found: Any) -> dict[str, Any]:
    """An object; a missing one is empty."""
    if isinstance(found, dict):
        return found
    if found is None:
        return {}
    raise _unexpected("an object", found)


def _unexpected(wanted: str, found: Any) -> FormatError:
    shown = f"{found!r:.40}" if isinstance(found, str | bool | None) else type(found).__name__
    return FormatError(f"expected {wanted}, found {shown}")
