"""Names the state of a live scene that a restore cannot bring back.

Each finding is an error, or a warning if the restore is forced.
"""

from __future__ import annotations

from collections.abc import Iterator

from simsnap.capture.inexact import FORCED, refuse_unless
from simsnap.engines.sofa import unaudited, wire
from simsnap.engines.sofa.live import held_classes, text_data
from simsnap.engines.sofa.live.state import (
    OPEN_SOLVER,
    PYTHON_CLASS,
    Saved,
    data_flags,
    internal,
)
from simsnap.engines.sofa.live.structure import SOLVER
from simsnap.engines.sofa.records import Record

_ELEMENTS = ("edges", "triangles", "quads", "tetrahedra", "hexahedra")
_ABSENT = "absent contributors"
_NOTES = {OPEN_SOLVER, PYTHON_CLASS, _ABSENT}
_MOST_NAMED = 5


def check_classes(saved: Saved) -> None:
    """What shows in the snapshot alone."""
    findings = []
    is_assembled = any(place.maker == SOLVER for place in saved.places)
    has_python_force = any(
        place.is_python and "ForceField" in place.cpp_class for place in saved.places
    )
    for index, (record, place) in enumerate(zip(*saved, strict=True)):
        holds_its_own = place.is_python or unaudited.HAS_HOOKS in internal(record)
        if not (holds_its_own or place.maker == SOLVER or held_classes.is_listed(place)):
            findings.append((index, "may have state outside its Data, and no hook holds it"))
        if why := internal(record).get(unaudited.UNHELD):
            findings.append((index, wire.text(why)))
        if OPEN_SOLVER in internal(record):
            findings.append((index, "sums penalty contacts in the order of their addresses"))
        if has_python_force and "has pattern" in internal(record):
            findings.append((index, "keeps a pattern that a Python force field has added to"))
        if _ABSENT in internal(record):
            findings.append((index, "still sums a component that was removed or switched off"))
        if is_assembled and _has_unheld_schedule(record):
            findings.append(
                (index, "keeps a matrix for several steps, of a type that no hook holds")
            )
    _report(saved, findings)


def compare(saved: Saved, now: dict[int, Record]) -> None:
    """What shows beside the live records, which `now` has under the saved ones' indices."""
    findings = []
    for index, record in now.items():
        place = saved.places[index]
        if place.maker or place.is_python:
            continue
        causes = _changes(saved, now, index)
        if held_classes.keeps_tables(place) and (cause := next(causes, None)):
            findings.append((index, f"keeps tables that it computed from {cause}, which differs"))
        if "::hyperelastic::" in place.cpp_class and any(
            name.lower() == "materialname" for name, *_ in _differing(saved.records[index], record)
        ):
            findings.append((index, "keeps the law of its 'materialName', which differs"))
        for name in _unreadable_changes(saved.records[index], record):
            findings.append((index, f"has changed its Data '{name}', which holds pointers"))
    _report(saved, findings)


def check_written(saved: Saved, now: dict[int, Record]) -> None:
    """Every value must read back as it was saved."""
    findings = []
    for index, found in now.items():
        wanted, kept = saved.records[index], internal(found)
        differing = [field.name for field in text_data.changed(wanted, found)]
        for field, (_, _, value) in zip(wanted.data, found.data, strict=True):
            if value.dtype != wire.SHOWN and value.content != field.value.content:
                differing.append(field.name)
        notes = _NOTES | {field.name for field in saved.places[index].fields()}
        if "Loader" in saved.places[index].cpp_class:
            # A new one has read no file, and so lacks its faces' lists, which only drawing reads.
            notes |= {name for name in internal(wanted) if name.endswith((" bytes", " rows"))}
        differing += (n for n, c in internal(wanted).items() if n not in notes and kept.get(n) != c)
        findings += [(index, f"does not take its saved '{name}'") for name in differing]
    _report(saved, findings)


def mappings_with_jacobians(saved: Saved) -> list[int]:
    """Those that a restore applies again, to get back what they keep from the last time."""
    return [
        index
        for index, (record, place) in enumerate(zip(*saved, strict=True))
        if not (place.maker or place.is_python or held_classes.needs_no_applying(place))
        and any(field.name == "mapForces" and any(field.value.content) for field in record.data)
    ]


def check_applied(saved: Saved, mappings: list[int], now: dict[int, Record]) -> None:
    """That works only if their inputs had not moved since. Then they give the saved outputs."""
    findings = []
    for index in mappings:
        for output in now.keys() & saved.places[index].links.get("output", ()):
            if any(
                name == "position" for name, *_ in _differing(saved.records[output], now[output])
            ):
                findings.append((index, "was last applied before its input was moved"))
    _report(saved, findings)


def _has_unheld_schedule(record: Record) -> bool:
    rates = [field.value.decoded() for field in record.data if field.name == "assemblingRate"]
    return any(rate != 1 for rate in rates) and "steps since assembly" not in internal(record)


def _unreadable_changes(wanted: Record, now: Record) -> Iterator[str]:
    """SOFA's text for a list of structs may leave members out, so only its counter tells."""
    for field, live in text_data.of(wanted, now):
        is_list = field.type.startswith("vector") and (field.value.content or live.value.content)
        if is_list and _was_written(wanted, now, field.name):
            yield field.name


def _was_written(wanted: Record, now: Record, name: str) -> bool:
    return data_flags(wanted, name).counter != data_flags(now, name).counter


def _changes(saved: Saved, now: dict[int, Record], index: int) -> Iterator[str]:
    """What differs among a component's parameters, its rest shape and the meshes above it."""
    place = saved.places[index]
    needs_only_mesh = held_classes.needs_only_mesh(place)
    for name, _, _ in () if needs_only_mesh else _differing(saved.records[index], now[index]):
        if held_classes.is_parameter(place, name):
            yield f"its '{name}'"
    needs_rest_shape = not needs_only_mesh and "::topology::" not in place.cpp_class
    for other in _shapes_near(saved, index):
        wanted, live = saved.records[other], now.get(other, saved.records[other])
        is_mesh = "revision" in internal(wanted)
        names = _ELEMENTS if is_mesh else ("rest_position",) * needs_rest_shape
        # A mesh lists its edges and faces only when it is first asked for them.
        differs = any(n in names and a and b for n, a, b in _differing(wanted, live))
        if differs or internal(wanted).get("revision") != internal(live).get("revision"):
            yield f"the {'mesh' if is_mesh else 'rest shape'} in {saved.path(other)}"


def _shapes_near(saved: Saved, index: int) -> set[int]:
    """The first mesh and state from its node upwards, and from the node of each link's target."""
    while not saved.records[parent := saved.records[index].parent].is_node:
        index = parent
    targets = [at for each in saved.places[index].links.values() for at in each if at > 0]
    found = set()
    for start in (index, *targets):
        for is_wanted in (
            lambda at: "revision" in internal(saved.records[at]),
            lambda at: saved.places[at].is_state,
        ):
            node, near = saved.records[start].parent, set[int]()
            while node >= 0 and not near:
                near = set(filter(is_wanted, saved.places[node].components))
                node = saved.records[node].parent
            found |= near
    return found


def _differing(wanted: Record, now: Record) -> Iterator[tuple[str, bytes, bytes]]:
    live = {field.name: field.value.content for field in now.data}
    kept, file_names = internal(wanted), {each.name for each in text_data.file_names(wanted, now)}
    for name, _, value in wanted.data:
        is_compared = name not in file_names and f"{name} bytes" not in kept
        if is_compared and live.get(name, value.content) != value.content:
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
