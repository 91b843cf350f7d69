"""Checks on an untrusted node that both ways of capturing an emulator make."""

from __future__ import annotations

from typing import Any

from simsnap.model.errors import FormatError, MismatchError
from simsnap.model.tree import Node

import numpy as np

#: One player's actions and the reset switch. The engine ends the process on any other.
ACTIONS = (*range(18), 40)


def require(holds: Any, name: str) -> None:
    """Raise unless `holds` is true throughout."""
    if not np.all(holds):
        raise FormatError(f"{name} is out of range; the snapshot is damaged, so use another copy")


def require_same_game(live: str | None, saved: str | None) -> None:
    if live != saved:
        raise MismatchError(
            f"the snapshot is of {saved or 'no game'}, and {live or 'no game'} is loaded; "
            "load the same ROM with the same options first"
        )


def check_method(node: Node, layout: int, is_journal: bool) -> None:
    """Raise unless the node is of this layout, and is a journal if and only if one is expected."""
    if (found := node.value("layout", int)) != layout:
        raise FormatError(f"ALE layout {found} is not known; upgrade simsnap")
    if (node.get("calls") is not None) != is_journal:
        saved, live = ("fields", "a journal") if is_journal else ("a journal", "fields")
        raise MismatchError(
            f"the snapshot holds ALE's state as {saved}, and this build of ALE is restored from "
            f"{live}; restore it with the build that saved it"
        )
