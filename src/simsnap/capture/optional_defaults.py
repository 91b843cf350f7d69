"""What an adapter does about the protocols that it does not take up."""

from __future__ import annotations

from typing import Any


def _nothing(*arguments: Any) -> None:
    return None


def _none_listed(*arguments: Any) -> dict[Any, Any]:
    return {}


def _no_such_part(adapter: Any, obj: Any, part: str) -> int:
    raise KeyError(part)


class OptionalDefaults:
    """simsnap calls none of these. Users' adapters may, through `super()`."""

    fallible = is_world = last = False
    ready: Any = _nothing
    owner: Any = _nothing
    held_by: Any = _nothing
    attach: Any = _nothing
    check_sharing: Any = _nothing
    recognize: Any = _nothing
    adopt: Any = _nothing
    held: Any = _none_listed
    addresses: Any = _none_listed
    arrays: Any = _none_listed
    locate: Any = _no_such_part

    def saved_arrays(self, obj: Any, state: Any) -> Any:
        return self.arrays(obj)
