"""Gives a scene what the saved run had made since it was built.

Components come from SOFA's factory, and start from their saved Data. What SOFA makes by itself,
such as bounding trees and matrices, comes from a step whose outcome is then overwritten.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Protocol

from simsnap.capture.inexact import FORCED, refuse_unless
from simsnap.engines.sofa import wire
from simsnap.engines.sofa.live import arranging, held_classes, text_data
from simsnap.engines.sofa.live.library import Top
from simsnap.engines.sofa.live.state import (
    PYTHON_CLASS,
    Saved,
    data_flags,
    fields_of,
    has_stepped,
    internal,
    structure_of,
)
from simsnap.engines.sofa.live.structure import CONTACT, SOLVER, Structure, pair
from simsnap.engines.sofa.records import Field, Record
from simsnap.model.errors import MismatchError


class Scripts(Protocol):
    """What only SofaPython3 can make."""

    def make(self, class_name: str) -> int | None:
        """The address of a new object of a Python class, if one can be made."""

    def add_data(self, address: int, field: Field) -> None:
        """As `addData` does."""


def complete(top: Top, saved: Saved, scripts: Scripts | None) -> tuple[dict[int, int], list[int]]:
    """The address of each object that the user had made, and which of those are new."""
    top.call("remove contacts")
    live = structure_of(top)
    found = pair(saved.records, saved.places, live, {})
    _recognize(saved, found, live)
    fields = dict(zip(live.addresses, fields_of(top), strict=True))
    now = {index: fields[address] for index, address in found.items()}
    made = _make_missing(top, saved, found, scripts)
    if made:  # Some come with slaves.
        found = pair(saved.records, saved.places, structure_of(top), found)
    arranging.arrange(top, saved, found)
    _match_data(top, saved, found, scripts)
    # A node that is switched off misses `initRoot`.
    late = [at for at in now if at and _is_started(saved.records[at]) > _is_started(now[at])]
    late += [at for node in late for at in saved.places[node].components if at in now]
    _check_grown(saved, made, now)
    _start(top, saved, found, sorted(made + late))
    if made or late or _lacks_first_step(saved, found, now):
        found = pair(saved.records, saved.places, structure_of(top), found)
        first_step(top, saved, found)
    found = pair(saved.records, saved.places, structure_of(top), _without_scratch(saved, found))
    arranging.arrange(top, saved, found)
    return _without_scratch(saved, found), made


def lacks_scratch(saved: Saved, found: dict[int, int]) -> bool:
    """Whether a linear system has yet to meet a component that it had met at the save."""
    return any(
        place.maker == SOLVER and index not in found and saved.records[index].parent in found
        for index, place in enumerate(saved.places)
    )


def first_step(top: Top, saved: Saved, found: dict[int, int]) -> None:
    """Steps all that the saved run may have stepped. Exporters do not hear of it."""
    if not any(saved.places[at].cpp_class.endswith("Loop") for at in saved.places[0].components):
        return
    for index, address in found.items():
        record, place = saved.records[index], saved.places[index]
        if record.is_node and _is_started(record):
            top.call("read", address, "activated", "1")
        elif place.components and "element count" in internal(record):
            top.call("read", address, "active", "1")
    top.call("step", *(found[at] for at in found if held_classes.writes_files(saved.places[at])))
    top.call("remove contacts")


def lacking(saved: Saved, index: int, why: str) -> MismatchError:
    """The error for an object that cannot be made."""
    return MismatchError(
        f"the snapshot has a {saved.records[index].classname} at {saved.path(index)} that the "
        f"scene lacks, and {why}; add it before restoring"
    )


def _recognize(saved: Saved, found: dict[int, int], live: Structure) -> None:
    """Any scene could be made into any other, which is rarely what the caller meant."""
    states = [at for at, place in enumerate(saved.places) if place.is_state and not place.maker]
    if states and any(place.is_state for place in live.places) and not found.keys() & states:
        refuse_unless(
            FORCED.get(),
            f"the snapshot seems to be of another scene: this one lacks {saved.path(states[0])} "
            "and each of its other mechanical states",
            "",
        )


def _make_missing(
    top: Top, saved: Saved, found: dict[int, int], scripts: Scripts | None
) -> list[int]:
    made = []
    for index, (record, place) in enumerate(zip(*saved, strict=True)):
        if index in found or place.maker or not saved.records[record.parent].is_node:
            continue
        if place.is_python:
            name = wire.text(internal(record).get(PYTHON_CLASS, b""))
            address = scripts.make(name) if scripts and name else None
        elif held_classes.can_be_made(place, record):
            cpp_class = "" if record.is_node else place.cpp_class
            address = top.library.number(
                "make", top.address, found[record.parent], cpp_class, record.name
            )
        else:
            address = None
        if address is None:
            raise lacking(saved, index, "a snapshot does not hold all that it takes to make one")
        found[index] = address
        made.append(index)
    return made


def _match_data(top: Top, saved: Saved, found: dict[int, int], scripts: Scripts | None) -> None:
    """Nodes and scripts get the Data that `addData` had given them, and lose any others."""

    def open_data() -> dict[int, dict[str, int]]:
        live = structure_of(top)
        has = dict(zip(live.addresses, live.open_data, strict=True))
        return {at: has[found[at]] for at in found if has.get(found[at])}

    differing = {at: data for at, data in open_data().items() if list(data) != _names(saved, at)}
    for index, data in differing.items():
        for field in saved.records[index].data:
            if scripts and field.name not in data:
                scripts.add_data(found[index], field)
    for index, data in open_data().items() if differing else ():
        top.call(
            "arrange data", found[index], *(data[n] for n in _names(saved, index) if n in data)
        )


def _start(top: Top, saved: Saved, found: dict[int, int], new: list[int]) -> None:
    """As `initRoot` would, but each component sees the saved Data of those before it."""
    if not new:
        return
    live = structure_of(top)
    blank = dict(zip(live.addresses, fields_of(top), strict=True))
    requests = {at: list(_filling(saved, at, blank[found[at]])) for at in new}
    for index in new:
        top.call("fill", found[index], *requests[index])
    arranging.relink(top, saved, found, live, new)
    # Neither is to run code of the snapshot's choosing.
    idle = [at for at in new if _is_script(saved, at) or "loadedPlugins" in _names(saved, at)]
    started = [at for at in new if at not in idle]
    for index in started:
        # A parent's value may not be the saved one yet.
        top.call("fill", found[index], *requests[index])
        top.call("start", found[index], False)
        top.call("fill", found[index], *requests[index])
        if saved.places[index].cpp_class.endswith("TopologicalMapping"):
            _check_remeshed(top, saved, found, index, new)
    for index in reversed(started):
        top.call("start", found[index], True)


def _check_grown(saved: Saved, made: list[int], now: dict[int, Record]) -> None:
    """SOFA checks no index, and the points that cuts have added come only with the values."""
    grown = {
        saved.records[at].parent
        for at in now
        if not saved.places[at].maker and _count_points(saved.records[at]) > _count_points(now[at])
    }
    for index in made:
        node = index
        while node > 0:
            if (node := saved.records[node].parent) in grown:
                raise lacking(saved, index, f"its mesh in {saved.path(node)} has gained points")


def _check_remeshed(
    top: Top, saved: Saved, found: dict[int, int], mapping: int, new: list[int]
) -> None:
    """It has just made its mesh as before any cut, which must still fit the saved state."""
    now = dict(zip(structure_of(top).addresses, fields_of(top), strict=True))
    for mesh in found.keys() & saved.places[mapping].links.get("output", ()):
        beside = saved.places[saved.records[mesh].parent].components
        has_new_state = any(saved.places[at].is_state and at in new for at in beside)
        if has_new_state and _count_points(now[found[mesh]]) > _count_points(saved.records[mesh]):
            raise lacking(saved, mapping, "its mesh has lost points")


def _count_points(mesh: Record) -> int:
    return sum(wire.number(field.value.content) for field in mesh.data if field.name == "nbPoints")


def _filling(saved: Saved, index: int, blank: Record) -> Iterator[wire.Part]:
    wanted = saved.records[index]
    left_out = _left_to_init(saved, index)
    given = [field for field in wanted.data if field.name not in left_out]
    texts = {f.name for f in text_data.changed(wanted, blank) if text_data.is_readable(f)}
    for fields in (given, wanted.internal):
        yield wire.pack(part for field in fields for part in (field.name, *field.value))
    for field in given:
        yield from (data_flags(wanted, field.name).is_set, field.name in texts)


def _left_to_init(saved: Saved, index: int) -> set[str]:
    """The Data that would keep `init` from doing what it did in the saved run."""
    place = saved.places[index]
    # It may do nothing for a valid component, and a mesh with `edges` makes no `edgeUpdate`.
    names = {saved.records[at].name.replace("Update", "s") for at in place.components}
    follows_mesh = held_classes.only_draws(place) and place.links.get("topology")
    return names | {"componentState"} | ({"position", "texcoords"} if follows_mesh else set())


def _lacks_first_step(saved: Saved, found: dict[int, int], now: dict[int, Record]) -> bool:
    if has_stepped(saved.records[0]) and not has_stepped(now[0]):
        return True
    # `Sofa.Simulation.reset` sets the time back.
    missing = (place for at, place in enumerate(saved.places) if at not in found)
    return lacks_scratch(saved, found) or any(
        place.maker not in (CONTACT, SOLVER) for place in missing
    )


def _without_scratch(saved: Saved, found: dict[int, int]) -> dict[int, int]:
    return {at: found[at] for at in found if at and not saved.places[at].maker}


def _names(saved: Saved, index: int) -> list[str]:
    return [field.name for field in saved.records[index].data]


def _is_script(saved: Saved, index: int) -> bool:
    return saved.places[index].is_python and not saved.records[index].is_node


def _is_started(node: Record) -> bool:
    return any(internal(node).get("initialized", b""))
