"""Gives the state of a snapshot in memory to other objects, without the tree.

Each adapter's `transfer` only finds or makes its object. Once all have their attributes, the saved
parts are translated into their twins, and those are restored as if they had been saved.
"""

from __future__ import annotations

from typing import Any

from simsnap.capture.protocols import Twins
from simsnap.engines.pymunk import _native
from simsnap.engines.pymunk.abandoned_spaces import silence_abandoned
from simsnap.engines.pymunk.dict_views import transfer_views
from simsnap.engines.pymunk.layout import address_of
from simsnap.engines.pymunk.roster import history_of
from simsnap.engines.pymunk.saved_state import SpaceState
from simsnap.engines.pymunk.solver import set_solver
from simsnap.engines.pymunk.space_members import Members
from simsnap.engines.pymunk.variant import CLOSURES

import pymunk


def transfer_part(twin: Any, obj: Any, state: Any, twins: Twins) -> None:
    """For a body, shape or constraint that is in no space."""
    parts, values = state
    transfer_views([obj] if isinstance(obj, pymunk.Body) else [], twins)
    translated = parts.translated(twins, None, ())
    translated.ready()
    _native.restore_part(twin, (translated, values))


def transfer_space(twin: Any, obj: Any, state: SpaceState, before: Members, twins: Twins) -> None:
    """`before` is what the twin listed before the general walk wrote to any viewed dict."""
    roster, saved = state.roster, state.roster.members

    def twins_of(objects: Any) -> tuple[Any, ...]:
        return tuple(map(twins.__getitem__, objects))

    transfer_views([obj], twins)
    transfer_views(saved.all_bodies, twins)
    handles = [0 if CLOSURES else address_of(each._userData) for each in twins_of(roster.handlers)]
    few = Members(
        static_body=twins[saved.static_body],
        handlers=tuple((key, twins[each]) for key, each in saved.handlers),
        unchecked=twins_of(saved.unchecked),
        removed=twins_of(saved.removed),
    )
    # The backup has just listed the twin's objects, and most often they are the right ones.
    now = history_of(twin).roster()
    is_listed = now and now.members.static_body is few.static_body and now.fingerprint.matches(twin)
    if is_listed and roster.parts.translate_to(now.parts, twins):
        members, before = Members._make(now.members[:3] + few[3:]), now.members
        state.structure.transfer(twin, now.parts, handles, True)
    else:
        members = Members._make((*map(twins_of, saved[:3]), *few[3:]))
        outsiders = twins_of(roster.outsiders)
        numbered = members.all_bodies, outsiders, members.shapes, members.constraints
        parts = roster.parts.translated(twins, twin, numbered)
        parts.ready()
        state.structure.transfer(twin, parts, handles, False)
    members.apply(twin, before)
    set_solver(twin, state.solver_mode, state.threads)
    silence_abandoned(members.handlers)
