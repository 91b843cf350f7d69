"""Decides whether a file restores a scene directly, from its fields, or by replay.

A direct restore loads the scene, takes its first step, and writes the fields over it. That is
chosen only if the audit and the trial below both pass.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

from simsnap.engines.sofa import audited, records, wire
from simsnap.engines.sofa.history import History
from simsnap.engines.sofa.records import Record
from simsnap.engines.sofa.worker import CrashError, Image, RefusedError, Worker

TRIAL_STEPS = 3


class Verdict(NamedTuple):
    """A scene's fields, and the reason why they are not enough, if there is one."""

    records: list[Record]
    replay_because: str | None


class _Memory(NamedTuple):
    address: bytes
    template: bytes
    digest: bytes


def judge(saved: Image, primed: Image | None, history: History) -> Verdict | None:
    """Works on a fork, so the run is not touched. None if the worker cannot be forked any more."""
    try:
        fork = saved.worker.fork()
    except (RefusedError, CrashError):
        return None
    with closing(fork):
        fork.call("restore", saved.number)
        fields = records.fetch(fork, shown=True)
        if history.steps == 0:
            return Verdict(fields, None)
        assert primed, "state outside memory never goes away"
        try:
            unreached = list(_audit(fork, fields, saved, primed, history))
            reason = "; ".join(unreached[:3]) or _trial(fork, fields, saved, primed)
        except (RefusedError, CrashError) as error:
            reason = f"in a trial of the direct restore: {error}"
        return Verdict(fields, reason)


def _audit(
    fork: Worker, fields: list[Record], saved: Image, primed: Image, history: History
) -> Iterator[str]:
    """The objects whose memory has changed since the first step in ways that nothing vouches for."""
    now = _private_memory(fork, saved)
    before = set(_private_memory(fork, primed))
    counts = _element_counters(records.fetch(fork, shown=False))
    was_cut = _element_counters(fields) != counts
    edited = {edit.path for edit in history.edits() if edit.step > 0}
    edited = {path.removeprefix("@").rpartition(".")[0].strip("/") for path in edited}
    for (path, record), memory in zip(records.by_path(fields).items(), now, strict=True):
        if memory in before:
            continue
        name = f"{record.classname}<{wire.text(memory.template)}>"
        if not audited.covers(record.classname, name, was_cut, path.strip("/") in edited):
            yield f"{path} ({name.removesuffix('<>')}) has state outside its Data"


def _private_memory(fork: Worker, image: Image) -> list[_Memory]:
    fork.call("restore", image.number)
    return [_Memory(*parts) for parts in wire.groups(fork.call("digest private memory"), 3)]


def _element_counters(fields: list[Record]) -> list[bytes]:
    kinds = ("edges", "triangles", "quads", "tetrahedra", "hexahedra")
    return [
        field.value.content
        for record in fields
        if record.classname.endswith("TopologyContainer")
        for field in record.data
        if field.name in kinds
    ]


def _trial(fork: Worker, fields: list[Record], saved: Image, primed: Image) -> str | None:
    """Do the direct restore, and compare it and its next steps with the real thing."""
    fork.call("restore", saved.number)
    wanted = _future(fork)
    fork.call("restore", primed.number)
    records.send(fork, fields)
    if path := records.first_difference(fields, records.fetch(fork, shown=False)):
        return f"{path} cannot be written back"
    if _future(fork) != wanted:
        return "in a trial, the direct restore did not go on exactly"
    return None


def _future(fork: Worker) -> list[bytes]:
    motion = []
    for _ in range(TRIAL_STEPS):
        fork.call("step")
        motion.append(fork.call("motion", True))
    return motion
