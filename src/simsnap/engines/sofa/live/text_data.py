"""The Data of a live scene that the bridge has only as SOFA's text, such as a list of options."""

from __future__ import annotations

import re
from collections.abc import Iterator

from simsnap.engines.sofa import audited_classes, wire
from simsnap.engines.sofa.live.state import internal
from simsnap.engines.sofa.records import Field, Record

# They only say how to draw.
_IDLE = re.compile(r"displayFlags|materials?|groups|\w+Groups")


def of(wanted: Record, now: Record) -> Iterator[tuple[Field, Field]]:
    """Each such Data that matters, as it was saved and as it is."""
    kept = internal(wanted)
    for field, live in _shown(wanted, now):
        name = field.name
        is_held = f"{name} bytes" in kept or f"{name} curves" in kept or "added vectors" in kept
        is_idle = audited_classes.is_idle(wanted.classname, name) or bool(_IDLE.fullmatch(name))
        if not (is_held or is_idle or _is_file_name(live)):
            yield field, live


def changed(wanted: Record, now: Record) -> list[Field]:
    """The saved ones that read otherwise now."""
    return [field for field, live in of(wanted, now) if field.value.content != live.value.content]


def file_names(wanted: Record, now: Record) -> list[Field]:
    """The saved ones that differ. A scene keeps its own, which may be another machine's."""
    return [
        field
        for field, live in _shown(wanted, now)
        if _is_file_name(live) and field.value.content != live.value.content
    ]


def is_readable(field: Field) -> bool:
    """Reading a list never ends if SOFA reads nothing for an entry, as for most of its structs."""
    return "vector" not in field.type.lower() or "Spring" in field.type or "string" in field.type


def _shown(wanted: Record, now: Record) -> Iterator[tuple[Field, Field]]:
    # A tree does not tell this text from other text.
    shown = {field.name: field for field in now.data if field.value.dtype == wire.SHOWN}
    return ((field, shown[field.name]) for field in wanted.data if field.name in shown)


def _is_file_name(field: Field) -> bool:
    return "string" in field.type and not field.type.startswith("map")
