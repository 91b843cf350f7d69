"""A snapshot among others, and the facts that both formats keep beside its tree."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from simsnap.formats.plain import integer, keyed, listed, text
from simsnap.model.errors import FormatError
from simsnap.model.snapshot import Engine, Origin, Snapshot

_ORIGIN_KEYS = ("platform", "float_mode", "python", "numpy", "libc", "cpu")
_ENGINE_KEYS = ("name", "version", "precision", "method", "tier")


@dataclass(frozen=True, slots=True, eq=False)
class Member:
    """A snapshot in a group or a manager.

    Attributes:
        id: Tells it from the others, also from those at the same step on other branches. Ids
            grow in the order of saving.
        step: The step that it was saved at.
        parent: The id of the member that the run went on from, or None.
        label: As given to `SnapshotManager.save`, like `tags` and `metrics`.
        pinned: Whether it is kept whatever `keep` says.
    """

    load: Callable[[], Snapshot] = field(repr=False)
    id: int = 0
    step: int = 0
    parent: int | None = None
    label: str = ""
    tags: tuple[str, ...] = ()
    metrics: Mapping[str, float] = field(default_factory=dict)
    pinned: bool = False
    #: The ids of its ancestors as ranges (first, last), which outlast the ancestors themselves.
    ancestry: tuple[tuple[int, int], ...] = field(default=(), repr=False)
    #: The other files that its own needs, in a shared directory.
    packs: tuple[str, ...] = field(default=(), repr=False)

    @property
    def snapshot(self) -> Snapshot:
        """The snapshot. One that is in a file is read anew each time."""
        return self.load()


def facts(member: Member, origin: Origin) -> dict[str, Any]:
    """All that is known of a snapshot but its tree, as JSON data."""
    optional = {
        "label": member.label,
        "tags": member.tags,
        "metrics": {name: repr(float(value)) for name, value in member.metrics.items()},
        "pinned": member.pinned,
        "ancestry": member.ancestry,
    }
    return {
        "id": member.id,
        "step": member.step,
        "parent": member.parent,
        **{key: value for key, value in optional.items() if value},
        **{key: getattr(origin, key) for key in _ORIGIN_KEYS},
        "engines": [{key: getattr(each, key) for key in _ENGINE_KEYS} for each in origin.engines],
    }


def member_from(found: dict[str, Any], position: int, load: Callable[[], Snapshot]) -> Member:
    """The member that `facts` gave. Its `position` in the file stands in for id and step."""
    try:
        metrics = {name: float(text(each)) for name, each in keyed(found.get("metrics")).items()}
        ranges = map(listed, listed(found.get("ancestry")))
        ancestry = tuple((integer(first), integer(last)) for first, last in ranges)
    except ValueError as error:
        raise FormatError(f"the metrics or ancestry of member {position} are wrong") from error
    member = Member(
        load,
        id=integer(found.get("id", position)),
        step=integer(found.get("step", position)),
        parent=None if found.get("parent") is None else integer(found["parent"]),
        label=text(found.get("label", "")),
        tags=tuple(map(text, listed(found.get("tags")))),
        metrics=metrics,
        pinned=found.get("pinned") is True,
        ancestry=ancestry,
        packs=tuple(map(text, listed(found.get("packs")))),
    )
    bounds = [bound for pair in ancestry for bound in pair]
    ancestors = bounds if member.parent is None else [*bounds, member.parent]
    if bounds != sorted(bounds) or max(ancestors, default=member.id - 1) >= member.id:
        raise FormatError(f"member {position} has an ancestor that is not older than itself")
    return member


def origin_from(found: dict[str, Any]) -> Origin:
    """The origin that `facts` gave."""
    engines = tuple(
        Engine(*(text(({"tier": ""} | engine).get(key)) for key in _ENGINE_KEYS))
        for engine in map(keyed, listed(found.get("engines")))
    )
    return Origin(engines=engines, **{key: text(found.get(key, "")) for key in _ORIGIN_KEYS})
