"""State that the tables of audited classes cannot speak for: a plugin's, or an older SOFA's."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from simsnap.engines.sofa import records, wire
from simsnap.engines.sofa.records import Record
from simsnap.engines.sofa.worker import Image, Worker

#: The internal field of a component whose plugin gives it hooks.
HAS_HOOKS = "has hooks"
#: The internal field that says why no hook holds a component's state on this series of SOFA.
UNHELD = "unheld because"


def findings(
    fork: Worker, places: Mapping[str, Record], saved: Image, primed: Image
) -> Iterator[str]:
    """Reasons against a direct restore. It leaves `fork` in no particular state."""
    for path, record in places.items():
        for field in record.internal:
            if field.name == UNHELD:
                yield f"{path} ({record.classname}) {field.value.decoded()}"
    if now := _statics(fork, saved):
        changed = {library for library, _ in now - _statics(fork, primed)}
        for library in sorted(changed):
            yield f"{wire.text(library)} has static variables that changed, and no hook holds them"


def hooked_values(fork: Worker, saved: list[Record]) -> list[bytes]:
    """What plugins' hooks save now. A member that they wrongly ignore may show here first."""
    if not any(map(_has_hooks, saved)):
        return []
    hooked = filter(_has_hooks, records.fetch(fork, shown=False))
    return [field.value.content for record in hooked for field in record.internal]


def _has_hooks(record: Record) -> bool:
    return any(field.name == HAS_HOOKS for field in record.internal)


def _statics(fork: Worker, image: Image) -> set[tuple[bytes, ...]]:
    fork.call("restore", image.number)
    return set(map(tuple, wire.groups(fork.call("digest plugins"), 2)))
