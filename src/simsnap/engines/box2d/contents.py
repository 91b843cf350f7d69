"""Everything in a world, oldest part first, with indices in place of pointers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from simsnap.engines.box2d import _native
from simsnap.engines.box2d.broad_phase import BroadPhase
from simsnap.engines.box2d.joint_layouts import GEAR, JOINT, JOINTS, SOLVED
from simsnap.engines.box2d.layouts import (
    BODY,
    CONTACT,
    FIXTURE,
    FIXTURE_PROXY,
    HEADER_OFFSET,
    WORLD,
)
from simsnap.engines.box2d.records import Layout, Record
from simsnap.engines.box2d.shapes import Read, Shape, read_record

import numpy as np

#: The index of a joint that a gear joint has outlived.
GONE = -1


@dataclass(eq=False)
class Fixture:
    record: Record
    shape: Shape
    #: Of dtype `FIXTURE_PROXY`. Empty while the body is inactive.
    proxies: np.ndarray


@dataclass(eq=False)
class Body:
    record: Record
    fixtures: list[Fixture]


@dataclass(eq=False)
class Joint:
    record: Record
    bodies: tuple[int, ...]
    #: The two joints that a gear joint couples.
    coupled: tuple[int, ...] = ()


@dataclass(eq=False)
class Contact:
    record: Record
    bodies: tuple[int, ...]
    #: Each counted within its body.
    fixtures: tuple[int, ...]


@dataclass(eq=False)
class Contents:
    header: Record
    bodies: list[Body]
    joints: list[Joint]
    contacts: list[Contact]
    broad_phase: BroadPhase

    def fixtures(self) -> Iterator[Fixture]:
        return (fixture for body in self.bodies for fixture in body.fixtures)

    def fixtures_of(self, contact: Contact) -> list[Fixture]:
        ends = zip(contact.bodies, contact.fixtures, strict=True)
        return [self.bodies[body].fixtures[fixture] for body, fixture in ends]

    def parts(self) -> Iterator[tuple[str, Record]]:
        """Each part with its path below the world."""
        for index, body in enumerate(self.bodies):
            yield f"bodies/{index}", body.record
            for number, fixture in enumerate(body.fixtures):
                yield f"bodies/{index}/{number}", fixture.record
                yield f"bodies/{index}/{number}/shape", fixture.shape.record
        for index, joint in enumerate(self.joints):
            yield f"joints/{index}", joint.record
        for index, contact in enumerate(self.contacts):
            yield f"contacts/{index}", contact.record


def read_contents(state: _native.State, world_address: int) -> Contents:
    header = Record(WORLD, state.header, world_address + HEADER_OFFSET)
    bodies = [_read_body(state.read, each) for each in _list(state.read, BODY, header["bodies"])]
    return Contents(
        header,
        bodies,
        _read_joints(state.read, header, bodies),
        _read_contacts(state.read, header, bodies),
        BroadPhase.read(state.read, header),
    )


def _list(read: Read, layout: Layout, newest: int) -> list[Record]:
    records = []
    while newest:
        records.append(read_record(read, layout, newest))
        newest = records[-1]["next"]
    return records[::-1]


def _read_body(read: Read, body: Record) -> Body:
    fixtures = []
    for record in _list(read, FIXTURE, body["fixtures"]):
        raw = read(record["proxies"], record["proxyCount"] * FIXTURE_PROXY.itemsize)
        shape = Shape.read(read, record["shape"])
        fixtures.append(Fixture(record, shape, np.frombuffer(raw, FIXTURE_PROXY)))
    return Body(body, fixtures)


def _read_joints(read: Read, header: Record, bodies: list[Body]) -> list[Joint]:
    body_at = {body.record.address: index for index, body in enumerate(bodies)}
    joint_at: dict[int, int] = {}
    joints: list[Joint] = []

    def coupled(gear: Record, joint: str, body: str) -> int:
        index = joint_at.get(gear[joint], GONE)
        return index if index != GONE and joints[index].record["bodyA"] == gear[body] else GONE

    for head in _list(read, JOINT, header["joints"]):
        record = read_record(read, JOINTS[head["kind"]], head.address)
        joint = Joint(record, (body_at[record["bodyA"]], body_at[record["bodyB"]]))
        if record.layout is GEAR:
            joint.coupled = coupled(record, "joint1", "bodyC"), coupled(record, "joint2", "bodyD")
        if header["inverseStep"] == 0:
            for name in record.layout.fields.keys() & SOLVED:
                record[name] = 0
        joint_at[record.address] = len(joints)
        joints.append(joint)
    return joints


def _read_contacts(read: Read, header: Record, bodies: list[Body]) -> list[Contact]:
    fixture_at = {
        fixture.record.address: (index, number)
        for index, body in enumerate(bodies)
        for number, fixture in enumerate(body.fixtures)
    }
    contacts = []
    for record in _list(read, CONTACT, header["contacts"]):
        ends = fixture_at[record["fixtureA"]], fixture_at[record["fixtureB"]]
        contacts.append(Contact(record, *zip(*ends, strict=True)))
    return contacts
