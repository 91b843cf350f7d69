"""Refuses a snapshot of another game, of other options, or from the other tier."""

from __future__ import annotations

from simsnap.engines._kit.nodes import check_layout
from simsnap.model.errors import MismatchError
from simsnap.model.tree import Node

#: The version of the tree, at both tiers.
LAYOUT = 1


def require_same_game(live: str | None, saved: str | None) -> None:
    if live != saved:
        raise MismatchError(
            f"the snapshot is of {saved or 'no game'}, and {live or 'no game'} is loaded; "
            "load the same ROM with the same options first"
        )


def require_same_option(option: str, live: object, saved: object) -> None:
    if live != saved:
        raise MismatchError(
            f"the snapshot has {option}={saved!s}, and this environment has {live!s}; "
            "build it with the same options"
        )


def require_method(node: Node, is_journal: bool) -> None:
    """Raise unless the node has our layout, and is a journal if and only if one is expected."""
    check_layout(node, "ALE", LAYOUT)
    if (node.get("calls") is not None) != is_journal:
        saved, live = ("fields", "a journal") if is_journal else ("a journal", "fields")
        raise MismatchError(
            f"the snapshot holds ALE's state as {saved}, and this build of ALE is restored from "
            f"{live}; restore it with the build that saved it"
        )
