"""Names the state of a live scene that a restore cannot bring back.

Each finding is an error, or a warning if the restore is forced.
"""

from __future__ import annotations

from collections.abc import Iterator

from simsnap.capture.inexact import FORCED, refuse_unless
from simsnap.engines.sofa import audited_classes, unaudited, wire
from simsnap.engines.sofa.live import held_classes
from simsnap.engines.sofa.live.state import OPEN_SOLVER, Saved
from simsnap.engines.sofa.live.structure import SOLVER, Place
from simsnap.engines.sofa.records import Field, Record

_ELEMENTS = ("edges", "triangles", "quads", "tetrahedra", "hexahedra")
_MOST_NAMED = 5


def check_classes(saved: Saved) -> None:
    """What shows in the snapshot alone."""
    findings = []
    for index, (record, place) in enumerate(zip(*saved, strict=True)):
        holds_its_own = is_python(place) or unaudited.HAS_HOOKS in internal(record)
        if not (holds_its_own or place.maker == SOLVER or held_classes.is_listed(place)):
            findings.append((index, "may have state outside its Data, and no hook holds it"))
        if why := internal(record).get(unaudited.UNHELD):
            findings.append((index, wire.text(why)))
        if OPEN_SOLVER in internal(record):
            findings.append((index, "sums penalty contacts in the order of their addresses"))
        if _has_unheld_schedule(record):
            findings.append(
                (index, "keeps a matrix for several steps, of a type that no hook holds")
            )
    _report(saved, findings)


def compare(saved: Saved, now: dict[int, Record]) -> None:
    """What shows beside the live records, which `now` has under the saved ones' indices."""
    findings = []
    is_rewound = has_stepped(now[0]) and not has_stepped(saved.records[0])
    for index, record in now.items():
        place = saved.places[index]
        if place.maker or is_python(place):
            continue
        if is_rewound and held_classes.keeps_first_step(place):
            findings.append((index, "keeps what it computed in the first step"))
        if held_classes.keeps_tables(place) and (cause := next(_changes(saved, now, index), None)):
            findings.append((index, f"keeps tables that it computed from {cause}, which differs"))
        for name in _unreadable_changes(saved.records[index], record):
            findings.append((index, f"has changed its Data '{name}', which holds pointers"))
    _report(saved, findings)


def check_written(saved: Saved, index: int, found: Record) -> None:
    """Every value of an object must read back as it was saved."""
    wanted, kept = saved.records[index], internal(found)
    differing = [field.name for field in changed_texts(wanted, found)]
    for field, (_, _, value) in zip(wanted.data, found.data, strict=True):
        if value.dtype != wire.SHOWN and value.content != field.value.content:
            differing.append(field.name)
    for name, content in internal(wanted).items():
        if kept.get(name, None if name.endswith(" bytes") else content) != content:
            differing.append(name)
    _report(saved, [(index, f"does not take its saved '{name}'") for name in differing])


def changed_texts(wanted: Record, now: Record) -> list[Field]:
    """The saved Data that the bridge has only as SOFA's text, and that read otherwise now."""
    live = {field.name: field.value.content for field in now.data}
    return [
        each for each in _only_text(wanted) if live.get(each.name) not in (None, each.value.content)
    ]


def internal(record: Record) -> dict[str, bytes]:
    """The bytes of each piece of its internal state."""
    return {field.name: field.value.content for field in record.internal}


def is_python(place: Place) -> bool:
    """Whether it is written in Python, so that its Data and attributes are all that it has."""
    return place.cpp_class.startswith("sofapython3::")


def has_stepped(root: Record) -> bool:
    """Whether the scene's time has left zero."""
    return any(any(field.value.content) for field in root.data if field.name == "time")


def _has_unheld_schedule(record: Record) -> bool:
    rates = [field.value.decoded() for field in record.data if field.name == "assemblingRate"]
    return any(rate != 1 for rate in rates) and "steps since assembly" not in internal(record)


def _only_text(record: Record) -> Iterator[Field]:
    kept = internal(record)
    for field in record.data:
        name = field.name
        if field.value.dtype != wire.SHOWN or f"{name} bytes" in kept or f"{name} curves" in kept:
            continue
        # A string that cannot be read back is a file's name, which may differ between machines.
        is_idle = audited_classes.is_idle(record.classname, name) or "added vectors" in kept
        if not (is_idle or "string" in field.type or name in held_classes.IDLE_DATA):
            yield field


def _unreadable_changes(wanted: Record, now: Record) -> Iterator[str]:
    """SOFA's text for a list of structs may leave members out, so only its counter tells."""
    for field in _only_text(wanted):
        if field.type.startswith("vector") and _counter(wanted, field) != _counter(now, field):
            yield field.name


def _counter(record: Record, wanted: Field) -> bytes:
    # Each Data has four flags of four bytes, of which the counter is the first.
    at = 16 * [field.name for field in record.data].index(wanted.name)
    return internal(record)["data flags"][at : at + 4]


def _changes(saved: Saved, now: dict[int, Record], index: int) -> Iterator[str]:
    """What differs among a component's parameters, its rest shape and the meshes above it."""
    place = saved.places[index]
    for name, _, _ in _differing(saved.records[index], now[index]):
        if held_classes.is_parameter(place, name):
            yield f"its '{name}'"
    node, depth = index, 0
    while not saved.records[node].is_node:
        node = saved.records[node].parent
    while node >= 0:
        for other in saved.places[node].components:
            wanted, live = saved.records[other], now.get(other, saved.records[other])
            is_mesh = "revision" in internal(wanted)
            is_near = depth <= ("Mapp" in place.cpp_class) and not saved.places[other].maker
            names = _ELEMENTS if is_mesh else ("rest_position",) * is_near
            # A mesh lists its edges and faces only when it is first asked for them.
            differs = any(n in names and a and b for n, a, b in _differing(wanted, live))
            if differs or internal(wanted).get("revision") != internal(live).get("revision"):
                yield f"the {'mesh' if is_mesh else 'rest shape'} in {saved.path(other)}"
        node, depth = saved.records[node].parent, depth + 1


def _differing(wanted: Record, now: Record) -> Iterator[tuple[str, bytes, bytes]]:
    live = {field.name: field.value.content for field in now.data}
    kept = internal(wanted)
    for name, _, value in wanted.data:
        if live.get(name, value.content) != value.content and f"{name} bytes" not in kept:
            is_file_name = value.dtype == wire.SHOWN and "file" in name.lower()
            if not is_file_name:
                yield name, value.content, live[name]


def _report(saved: Saved, findings: list[tuple[int, str]]) -> None:
    if not findings:
        return
    named = [
        f"{saved.path(index)} ({saved.records[index].classname}) {fault}"
        for index, fault in findings[:_MOST_NAMED]
    ]
    more = [f"and {len(findings) - _MOST_NAMED} more"] * (len(findings) > _MOST_NAMED)
    refuse_unless(FORCED.get(), "; ".join(named + more), "")
