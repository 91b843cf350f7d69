"""Tells a PyODE world from that of another scene, by the kinds of objects that each has had.

PyODE has no moment at which a scene is built, and a run may create and destroy anything, even
before its first step. So numbers of objects prove nothing. But two runs of one scene do not each
begin with a kind of geom or joint that the other never has.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from simsnap.capture.adapter import Unlike
from simsnap.engines.ode import _native
from simsnap.engines.ode.layout.common import SPACES
from simsnap.engines.ode.layout.objects import CODES, KINDS
from simsnap.model.errors import FormatError
from simsnap.model.tree import Datum, Node

#: One bit for each kind: those that the world has ever had, and those that it had had by its first
#: step, if it has taken one. None for a world that was not watched from its start.
KindsUsed = tuple[int, int | None] | None

_EVER, _AT_FIRST_STEP = "kinds used", "kinds used at first step"


def describe(used: KindsUsed) -> tuple[Datum, ...]:
    masks = zip((_EVER, _AT_FIRST_STEP), used or (), strict=False)
    return tuple(Datum.of(name, _names(mask)) for name, mask in masks if mask is not None)


def read(node: Node) -> KindsUsed:
    if node.get(_EVER) is None:
        return None
    has_stepped = node.get(_AT_FIRST_STEP) is not None
    return _mask(node, _EVER), _mask(node, _AT_FIRST_STEP) if has_stepped else None


def check(world: Any, spaces: Iterable[str], node: Node) -> None:
    """Refuse the tree of another scene. `spaces` are the kinds that the simulation has."""
    saved_spaces = {each.name for each in node.components if each.name in SPACES}
    if saved_spaces and (live_spaces := set(spaces)) and saved_spaces.isdisjoint(live_spaces):
        raise _another(min(saved_spaces), min(live_spaces))
    saved, live = read(node), _native.kinds_used(world)
    if saved and live:
        only_saved, only_live = _at_start(saved) & ~live[0], _at_start(live) & ~saved[0]
        if only_saved and only_live:
            raise _another(_names(only_saved)[0], _names(only_live)[0])


def _another(saved: str, live: str) -> Unlike:
    return Unlike(
        f"the saved scene has had a {saved} and no {live}, and this one a {live} and no {saved}; "
        "this is a snapshot of another simulation"
    )


def _at_start(used: tuple[int, int | None]) -> int:
    return used[0] if used[1] is None else used[1]


def _names(mask: int) -> tuple[str, ...]:
    return tuple(kind for code, kind in enumerate(KINDS) if mask >> code & 1)


def _mask(node: Node, name: str) -> int:
    kinds = node.value(name, tuple)
    if not all(kind in KINDS for kind in kinds):
        raise FormatError(f"its {name!r} name something that ODE does not have")
    return sum({1 << CODES[kind] for kind in kinds})
