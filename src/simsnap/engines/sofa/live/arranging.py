"""Gives a live scene's objects the places and the Links that a saved state has for them."""

from __future__ import annotations

import contextlib

from simsnap.engines.sofa import wire
from simsnap.engines.sofa.live.library import Top
from simsnap.engines.sofa.live.state import Saved
from simsnap.engines.sofa.live.structure import OUTSIDE, SOLVER, Structure
from simsnap.engines.sofa.worker import RefusedError


def arrange(top: Top, saved: Saved, addresses: dict[int, int]) -> None:
    """Takes out what has no index in `addresses`, and puts in the rest."""

    def packed(indices: list[int]) -> bytes:
        kept = (at for at in indices if at in addresses and saved.places[at].maker != SOLVER)
        return wire.pack(addresses[at] for at in kept)

    request: list[wire.Part] = []
    for index, address in addresses.items():
        place = saved.places[index]
        if index or address == top.address:
            request += (address, packed(place.components), packed(place.children))
    top.call("arrange", *request)
    forget_absent(top, saved, addresses)


def forget_absent(top: Top, saved: Saved, addresses: dict[int, int]) -> None:
    """Linear systems forget what is not in the scene, and what they had not met at the save."""
    places = saved.places
    is_met = {saved.records[at].parent for at, place in enumerate(places) if place.maker == SOLVER}
    top.call("forget absent", *(addresses[at] for at in addresses.keys() - is_met - {0}))


def relink(
    top: Top,
    saved: Saved,
    addresses: dict[int, int],
    live: Structure,
    new: list[int] | None = None,
) -> None:
    """What leads out of the saved scene is left as it is. `new` limits it to objects just made."""
    places = dict(zip(live.addresses, live.places, strict=True))

    def address(at: int) -> int:
        return 0 if at == OUTSIDE else live.addresses[at]

    for index in addresses if new is None else new:
        owner, wanted = addresses[index], saved.places[index]
        now = places.get(owner)
        # A linear system links its scratch itself, and made it in an order of its own.
        if now is None or wanted.maker == SOLVER or (not index and owner != top.address):
            continue
        for name, indices in wanted.links.items():
            if all(at in addresses for at in indices):
                targets = [addresses[at] for at in indices]
                if targets != [address(at) for at in now.links.get(name, ())] or new:
                    top.call("set link", owner, name, wire.pack(targets))
        for name in now.parents.keys() - wanted.parents.keys():
            top.call("set parent", owner, name)
        for name, (source, data) in wanted.parents.items():
            at, found = now.parents.get(name, (OUTSIDE, ""))
            if source in addresses and (addresses[source], data) != (address(at), found):
                # Some engines add their inputs only as they start.
                with contextlib.suppress(*([RefusedError] if new else [])):
                    top.call("set parent", owner, name, addresses[source], data)
