"""Decides whether a file restores a scene directly, from its fields, or by replay.

A direct restore loads the scene, takes its first step, and writes the fields over it. That is
chosen only if the audit and the trial below both pass.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

from simsnap.engines.sofa import audited_classes, records, unaudited, wire
from simsnap.engines.sofa.history import History
from simsnap.engines.sofa.records import Record
from simsnap.engines.sofa.worker import CrashError, Image, RefusedError, Worker

TRIAL_STEPS = 3


class FileState(NamedTuple):
    """A scene's fields, and the reason why they are not enough, if there is one."""

    records: list[Record]
    replay_because: str | None


class _Memory(NamedTuple):
    address: bytes
    template: str
    in_contact_node: bool
    from_plugin: bool
    members: bytes
    unsaved_data: dict[str, bytes]


def choose_method(saved: Image, primed: Image | None, history: History) -> FileState | None:
    """Works on a fork, so the run is not touched. None if the worker cannot be forked any more."""
    try:
        fork = saved.worker.fork()
    except (RefusedError, CrashError):
        return None
    with closing(fork):
        fork.call("restore", saved.number)
        fields = records.fetch(fork, shown=True)
        if history.steps == 0:
            return FileState(fields, None)
        if primed is None:
            return FileState(fields, "the scene's memory was not kept after its first step")
        try:
            unreached = list(_audit(fork, fields, saved, primed, history))
            reason = "; ".join(unreached[:3]) or _trial(fork, fields, saved, primed)
        except (RefusedError, CrashError) as error:
            reason = f"in a trial of the direct restore: {error}"
        return FileState(fields, reason)


def _audit(
    fork: Worker, fields: list[Record], saved: Image, primed: Image, history: History
) -> Iterator[str]:
    """What has changed since the first step, is not in the fields, and is not known to be idle."""
    places = records.by_path(fields)
    yield from unaudited.findings(fork, places, saved, primed)
    now = _private_memory(fork, saved)
    for index in wire.unpack(fork.call("list open solvers")):
        solver = list(places)[wire.number(index)]
        yield f"{solver} sums penalty contacts in the order of their addresses"
    for edit in history.later_edits() if history.complete else ():
        if edit.value.dtype == "link":
            yield f"{edit.path} is a Link that was set"
    before = {each.address: each for each in _private_memory(fork, primed)}
    was_cut = _revisions(fields) != _revisions(records.fetch(fork, shown=False))
    for (path, record), memory in zip(places.items(), now, strict=True):
        old = before.get(memory.address, _Memory(b"", "", False, False, b"", {}))
        name = f"{record.classname}<{memory.template}>".removesuffix("<>")
        # A contact fills its nodes anew at each step, from the elements that there are then.
        cut = was_cut and not memory.in_contact_node
        was_set = path in history.edited_objects
        is_audited = not memory.from_plugin and audited_classes.covers(name, cut, was_set)
        if memory.members != old.members and not is_audited:
            yield f"{path} ({name}) has state outside its Data"
        for data, digest in memory.unsaved_data.items():
            has_changed = digest != old.unsaved_data.get(data)
            if not was_set and audited_classes.is_inherited(record.classname, data):
                continue
            if has_changed and not audited_classes.is_idle(record.classname, data):
                yield f"{path} ({name}.{data}) has a Data that holds pointers"


def _private_memory(fork: Worker, image: Image) -> list[_Memory]:
    fork.call("restore", image.number)
    digests = wire.groups(fork.call("digest private memory"), 6)
    return [
        _Memory(
            address,
            wire.text(template),
            bool(wire.number(in_contact_node)),
            bool(wire.number(from_plugin)),
            members,
            {wire.text(name): digest for name, digest in wire.groups(data, 2)},
        )
        for address, template, in_contact_node, from_plugin, members, data in digests
    ]


def _revisions(fields: list[Record]) -> list[wire.Value]:
    return [field.value for each in fields for field in each.internal if field.name == "revision"]


def _trial(fork: Worker, fields: list[Record], saved: Image, primed: Image) -> str | None:
    """Do the direct restore, and compare it and its next steps with the real thing."""
    fork.call("restore", saved.number)
    wanted = _future(fork, fields)
    fork.call("restore", primed.number)
    records.send(fork, fields)
    if path := records.first_difference(fields, records.fetch(fork, shown=False)):
        return f"{path} cannot be written back"
    if _future(fork, fields) != wanted:
        return "in a trial, the direct restore did not go on exactly"
    return None


def _future(fork: Worker, fields: list[Record]) -> list[bytes]:
    motion = []
    for _ in range(TRIAL_STEPS):
        fork.call("step")
        motion.append(fork.call("motion", True))
    return motion + unaudited.hooked_values(fork, fields)
