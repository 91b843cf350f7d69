"""Writes a saved state over a live scene: its objects, its contacts, its Links, then its values.

A failure leaves the scene half written; the restore's backup undoes that.
"""

from __future__ import annotations

from simsnap.engines.sofa import records, wire
from simsnap.engines.sofa.live import doubts
from simsnap.engines.sofa.live.library import Top
from simsnap.engines.sofa.live.state import Saved, fields_of, structure_of
from simsnap.engines.sofa.live.structure import CONTACT, OUTSIDE, SOLVER, Place, Structure, pair
from simsnap.engines.sofa.records import Field, Record
from simsnap.engines.sofa.worker import RefusedError
from simsnap.model.errors import MismatchError

import numpy as np

_NO_ROWS = np.array([0, 0, 0, 0, 1], np.int32).tobytes()
# An added vector is listed by its type and its index.
_VECTOR_ENTRY = 8


def write(top: Top, saved: Saved, addresses: dict[int, int]) -> None:
    """`addresses` has the live object for each saved one that the user made, by its index."""
    try:
        top.call("remove contacts")
        _arrange(top, saved, _paired(saved, structure_of(top), addresses, contacts=False))
        top.call("load contacts", records.pack(saved.records[:1]))
        addresses = _paired(saved, structure_of(top), addresses, contacts=True)
        _arrange(top, saved, addresses)
        _write_values(top, saved, addresses)
    except RefusedError as refusal:
        raise MismatchError(f"the snapshot does not fit the scene: {refusal.cause}") from None


def find_objects(top: Top, saved: Saved) -> dict[int, int]:
    """The `addresses` for a state that was saved of another scene, or in another process."""
    live = structure_of(top)
    is_animated = any(
        live.places[at].cpp_class.endswith("Loop") for at in live.places[0].components
    )
    if (
        is_animated
        and doubts.has_stepped(saved.records[0])
        and not doubts.has_stepped(fields_of(top)[0])
    ):
        # SOFA makes bounding trees and matrices in the first step. Controllers do not hear of it.
        listed = zip(live.addresses, live.places, strict=True)
        top.call("step", *(address for address, place in listed if doubts.is_python(place)))
        live = structure_of(top)
    found = _paired(saved, live, {}, contacts=False)
    return {index: found[index] for index in found if index and not saved.places[index].maker}


def _paired(
    saved: Saved, live: Structure, known: dict[int, int], *, contacts: bool
) -> dict[int, int]:
    found = pair([record.name for record in saved.records], saved.places, live, known)
    for index, place in enumerate(saved.places):
        if index not in found and (not place.maker or (contacts and place.maker == CONTACT)):
            raise MismatchError(
                f"the snapshot has a {saved.records[index].classname} at {saved.path(index)} that "
                "the scene lacks; a snapshot of another instance cannot make one, so add it first"
            )
    return found


def _arrange(top: Top, saved: Saved, addresses: dict[int, int]) -> None:
    def packed(indices: list[int]) -> bytes:
        kept = (at for at in indices if at in addresses and saved.places[at].maker != SOLVER)
        return wire.pack(addresses[at] for at in kept)

    request: list[wire.Part] = []
    for index, address in addresses.items():
        place = saved.places[index]
        if index or address == top.address:
            request += (address, packed(place.components), packed(place.children))
    top.call("arrange", *request)


def _write_values(top: Top, saved: Saved, addresses: dict[int, int]) -> None:
    live, fields = structure_of(top), fields_of(top)
    saved_at = {address: index for index, address in addresses.items()} | {live.addresses[0]: 0}
    indices = [saved_at.get(address) for address in live.addresses]
    now = {index: fields[at] for at, index in enumerate(indices) if index is not None}
    doubts.compare(saved, now)
    for index, address, place in zip(indices, live.addresses, live.places, strict=True):
        if index is None or (not index and address != top.address):
            continue
        _relink(top, address, saved.places[index], addresses, place, live.addresses)
        _drop_vectors(top, address, saved.records[index], now[index])
        for field in doubts.changed_texts(saved.records[index], now[index]):
            top.call("read", address, field.name, field.value.content)
    wanted = [
        _with_empty_matrix(None if index is None else saved.records[index], record)
        for index, record in zip(indices, fields, strict=True)
    ]
    top.call("load values", records.pack(wanted))
    for index, record in zip(indices, fields_of(top), strict=True):
        if index is not None:
            doubts.check_written(saved, index, record)


def _relink(
    top: Top, owner: int, wanted: Place, addresses: dict[int, int], now: Place, live: list[int]
) -> None:
    """What leads out of the saved scene is left as it is."""
    for name, indices in wanted.links.items():
        if all(at in addresses for at in indices):
            targets = [addresses[at] for at in indices]
            if targets != [at != OUTSIDE and live[at] for at in now.links.get(name, ())]:
                top.call("set link", owner, name, wire.pack(targets))
    for name in now.parents.keys() - wanted.parents.keys():
        top.call("set parent", owner, name)
    for name, (index, data) in wanted.parents.items():
        at, found = now.parents.get(name, (OUTSIDE, ""))
        if index in addresses and (addresses[index], data) != (at != OUTSIDE and live[at], found):
            top.call("set parent", owner, name, addresses[index], data)


def _drop_vectors(top: Top, address: int, wanted: Record, now: Record) -> None:
    """A state's vectors that solvers added since the save go, with all that came after them."""
    saved, live = (doubts.internal(each).get("added vectors", b"") for each in (wanted, now))
    kept = 0
    while kept < len(live) and saved.startswith(live[: kept + _VECTOR_ENTRY]):
        kept += _VECTOR_ENTRY
    if kept < len(live):
        top.call("drop vectors", address, kept // _VECTOR_ENTRY)


def _with_empty_matrix(wanted: Record | None, now: Record) -> Record:
    """A matrix that SOFA has made since the save cannot be taken away, so it is emptied."""
    empty = [
        Field(name, kind, value._replace(content=_NO_ROWS if name == "matrix shape" else b""))
        for name, kind, value in now.internal
        if name.startswith("matrix") or name == "solution"
    ]
    # Of two fields with one name, the bridge takes the first.
    if wanted is None:
        return now._replace(internal=empty + now.internal)
    return wanted._replace(internal=wanted.internal + empty)
