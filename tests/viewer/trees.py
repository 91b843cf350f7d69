"""Snapshots with known contents."""

import simsnap
from simsnap.cli import main
from simsnap.formats import Member, write_group
from simsnap.model.snapshot import Origin
from simsnap.model.tree import Component, Datum, Node


def part(name, classname="Body", **data):
    return Component(name, classname, tuple(Datum.of(*each) for each in data.items()))


def snapshot(*parts, **data):
    root = Node("", "World", part("", **data).data, components=parts)
    return simsnap.Snapshot(root, Origin())


def member(snap, **facts):
    return Member(lambda: snap, **facts)


def page_of(folder, *items):
    """The page that the command writes for a group of snapshots or members."""
    members = [
        each if isinstance(each, Member) else member(each, id=position, step=position)
        for position, each in enumerate(items)
    ]
    write_group(members, folder / "group.simsnap")
    assert main(["view", str(folder / "group.simsnap"), "-o", str(folder / "page.html")]) == 0
    return folder / "page.html"
