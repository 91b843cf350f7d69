"""A world's contents as a tree. Parts are named by their order of creation."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from simsnap.engines.box2d.callbacks import describe_callbacks
from simsnap.engines.box2d.contents import GONE, Body, Contact, Contents, Joint
from simsnap.engines.box2d.records import VERSIONED
from simsnap.model.errors import UnsupportedError
from simsnap.model.tree import Component


def describe_world(contents: Contents) -> Component:
    if contents.header["locked"]:
        raise UnsupportedError(
            "this b2World was left halfway through a step by an exception in a callback; "
            "restore an earlier snapshot"
        )
    groups = (
        _group("bodies", (_body(str(i), each) for i, each in enumerate(contents.bodies))),
        _group("joints", (_joint(str(i), each) for i, each in enumerate(contents.joints))),
        _group("contacts", (_contact(str(i), each) for i, each in enumerate(contents.contacts))),
        contents.broad_phase.describe(),
    )
    internal = {**VERSIONED, **describe_callbacks(contents.header)}
    return contents.header.describe(internal=internal, components=groups)


def _group(name: str, members: Iterable[Component]) -> Component:
    return Component(name, "list", components=tuple(members))


def _pair(name: str, ends: str, indices: tuple[int, ...]) -> dict[str, Any]:
    return {f"{name}{end}": index for end, index in zip(ends, indices, strict=False)}


def _body(name: str, body: Body) -> Component:
    fixtures = tuple(
        fixture.record.describe(
            str(number),
            internal={
                "nodes": fixture.proxies["node"].copy(),
                "bounds": fixture.proxies["bounds"].copy(),
            },
            components=(fixture.shape.describe(body.record),),
        )
        for number, fixture in enumerate(body.fixtures)
    )
    return body.record.describe(name, components=fixtures)


def _joint(name: str, joint: Joint) -> Component:
    if GONE in joint.coupled:
        raise UnsupportedError(
            f"the gear joint joints/{name} has outlived a joint that it couples, which Box2D "
            "forbids; destroy the gear joint first"
        )
    ends = {**_pair("body", "AB", joint.bodies), **_pair("joint", "12", joint.coupled)}
    return joint.record.describe(name, ends)


def _contact(name: str, contact: Contact) -> Component:
    ends = {**_pair("body", "AB", contact.bodies), **_pair("fixture", "AB", contact.fixtures)}
    return contact.record.describe(name, ends)
