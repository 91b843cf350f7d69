"""Writes a saved state over a live scene: its objects, its contacts, its Links, then its values.

A failure leaves the scene half written; the restore's backup undoes that.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from simsnap.engines.sofa import records
from simsnap.engines.sofa.live import arranging, doubts, making, text_data
from simsnap.engines.sofa.live.library import Top
from simsnap.engines.sofa.live.state import HeldState, Saved, fields_of, internal, structure_of
from simsnap.engines.sofa.live.structure import CONTACT, pair
from simsnap.engines.sofa.records import Field, Record
from simsnap.engines.sofa.worker import RefusedError
from simsnap.model.errors import MismatchError

import numpy as np

_NO_ROWS = np.array([0, 0, 0, 0, 1], np.int32).tobytes()
# An added vector is listed by its type and its index.
_VECTOR_ENTRY = 8


def into_own(state: HeldState) -> None:
    """Into the very objects that were saved."""
    top, saved = state.top, state.saved
    with _refusals_named():
        top.call("remove contacts")
        found = pair(saved.records, saved.places, structure_of(top), state.addresses)
        arranging.arrange(top, saved, found)
        for index, data in state.open_data.items():
            top.call("arrange data", found[index], *data.values())
        if making.lacks_scratch(saved, found):
            making.first_step(top, saved, found)
        _write(top, saved, state.addresses, made=[])


def into_other(top: Top, saved: Saved, scripts: making.Scripts | None = None) -> None:
    """Into a scene that the same code built."""
    with _refusals_named():
        _write(top, saved, *making.complete(top, saved, scripts))


@contextlib.contextmanager
def _refusals_named() -> Iterator[None]:
    try:
        yield
    except RefusedError as refusal:
        raise MismatchError(f"the snapshot does not fit the scene: {refusal.cause}") from None


def _write(top: Top, saved: Saved, known: dict[int, int], made: list[int]) -> None:
    top.call("load contacts", records.pack(saved.records[:1]))
    addresses = pair(saved.records, saved.places, structure_of(top), known)
    for index, place in enumerate(saved.places):
        if index not in addresses and place.maker in ("", CONTACT):
            raise making.lacking(saved, index, "SOFA does not make one here")
    arranging.arrange(top, saved, addresses)
    _write_values(top, saved, addresses, made)
    # Some nodes may have been switched off just now.
    arranging.forget_absent(top, saved, addresses)


def _write_values(top: Top, saved: Saved, addresses: dict[int, int], made: list[int]) -> None:
    live, fields = structure_of(top), fields_of(top)
    saved_at = {address: index for index, address in addresses.items()} | {live.addresses[0]: 0}
    indices = [saved_at.get(address) for address in live.addresses]

    def saved_objects(found: list[Record]) -> dict[int, Record]:
        return {index: found[at] for at, index in enumerate(indices) if index is not None}

    now = saved_objects(fields)
    doubts.compare(saved, now)
    arranging.relink(top, saved, addresses, live)
    for index, address in zip(indices, live.addresses, strict=True):
        if index is None or (not index and address != top.address):
            continue
        _drop_vectors(top, address, saved.records[index], now[index])
        names = text_data.file_names(saved.records[index], now[index]) if index in made else []
        for field in names + text_data.changed(saved.records[index], now[index]):
            if text_data.is_readable(field):
                top.call("read", address, field.name, field.value.content)
    wanted = [
        _with_empty_matrix(None if index is None else saved.records[index], record)
        for index, record in zip(indices, fields, strict=True)
    ]
    top.call("load values", records.pack(wanted))
    if mappings := doubts.mappings_with_jacobians(saved):
        top.call("apply mappings")
        applied = saved_objects(fields_of(top))
        top.call("load values", records.pack(wanted))
        doubts.check_applied(saved, mappings, applied)
    doubts.check_written(saved, saved_objects(fields_of(top)))


def _drop_vectors(top: Top, address: int, wanted: Record, now: Record) -> None:
    """A state's vectors that solvers added since the save go, with all that came after them."""
    saved, live = (internal(each).get("added vectors", b"") for each in (wanted, now))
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
    empty += (field for field in now.internal if field.name == "steps since assembly")
    # Of two fields with one name, the bridge takes the first.
    if wanted is None:
        return now._replace(internal=empty + now.internal)
    return wanted._replace(internal=wanted.internal + empty)
