"""Turns parsed contents into a live world, in the engine's own memory."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from simsnap.engines.box2d import _native
from simsnap.engines.box2d.callbacks import CALLBACKS
from simsnap.engines.box2d.contents import Body, Contact, Contents, Joint, read_contents
from simsnap.engines.box2d.layouts import EDGE_OFFSETS, FIXTURE_PROXY, WORLD
from simsnap.engines.box2d.matching import take_addresses
from simsnap.engines.box2d.records import Record

import numpy as np

_Write = tuple[int, bytes]


def rebuild(world: Any, contents: Contents) -> None:
    """Make `world` hold `contents`, whose records get their addresses. User data is cleared.

    Until the last line this only allocates, so an interruption leaves the world whole.
    """
    (basis, _), _ = _native.save_world(world)
    present = read_contents(basis, _native.address(world))
    take_addresses(contents, present)
    records = [record for _, record in contents.parts()]
    kept = {record.address for record in records if record.address}
    for record in records:
        if "counted" in record.layout.fields:
            record["counted"] = bool(record.address)
        record.address = record.address or _native.allocate_block(world, record.layout.size)

    header = _new_header(contents.header, present.header)
    writes = [write for body in contents.bodies for write in _link_body(world, body, contents)]
    _link_list(header, "bodies", "bodyCount", contents.bodies)
    _link_list(header, "joints", "jointCount", contents.joints)
    _link_list(header, "contacts", "contactCount", contents.contacts)
    for joint in contents.joints:
        _link_joint(joint, contents)
    for contact in contents.contacts:
        for end, fixture in zip("AB", contents.fixtures_of(contact), strict=True):
            contact.record[f"fixture{end}"] = fixture.record.address
    _link_edges(contents, "jointEdges", contents.joints)
    _link_edges(contents, "contactEdges", contents.contacts)
    writes += _store_broad_phase(header, contents)
    writes += [(record.address, bytes(record.raw)) for record in (header, *records)]
    contents.header = header
    _native.rebuild(world, basis, kept, writes)


def _new_header(wanted: Record, present: Record) -> Record:
    header = Record(WORLD, bytes(present.raw), present.address)
    for name in (*WORLD.described, *CALLBACKS, "locked"):
        header[name] = wanted[name]
    return header


def _link_list(
    header: Record, head: str, count: str, parts: Sequence[Body | Joint | Contact]
) -> None:
    header[head], header[count] = parts[-1].record.address if parts else 0, len(parts)
    for older, newer in pairwise(part.record for part in parts):
        newer["next"], older["previous"] = older.address, newer.address


def _link_body(world: Any, body: Body, contents: Contents) -> list[_Write]:
    """Links the body's fixtures, and gives the writes that store their proxies."""
    body.record["world"] = _native.address(world)
    body.record["fixtureCount"] = len(body.fixtures)
    writes = []
    for fixture in body.fixtures:
        record, proxies = fixture.record, fixture.proxies
        record["next"], body.record["fixtures"] = body.record["fixtures"], record.address
        record["body"], record["shape"] = body.record.address, fixture.shape.record.address
        fixture.shape.store_vertices()

        address = _native.allocate_block(world, fixture.shape.child_count * FIXTURE_PROXY.itemsize)
        record["proxies"], record["proxyCount"] = address, len(proxies)
        children = np.arange(len(proxies))
        proxies["fixture"], proxies["child"] = record.address, children
        contents.broad_phase.nodes["proxy"][proxies["node"]] = address + children * proxies.itemsize
        writes.append((address, proxies.tobytes()))
    return writes


def _link_joint(joint: Joint, contents: Contents) -> None:
    for end, index in zip("AB", joint.bodies, strict=True):
        joint.record[f"body{end}"] = contents.bodies[index].record.address
    for end, body_end, index in zip("12", "CD", joint.coupled, strict=False):
        coupled = contents.joints[index]
        joint.record[f"joint{end}"] = coupled.record.address
        joint.record[f"body{body_end}"] = coupled.record["bodyA"]


def _link_edges(contents: Contents, head: str, parts: Sequence[Joint | Contact]) -> None:
    """The engine puts each new edge first, so the order at a body follows from the world's."""
    newest: dict[int, tuple[Record, str]] = {}
    for part in parts:
        record = part.record
        for end, index, other in zip("AB", part.bodies, part.bodies[::-1], strict=True):
            body, edge = contents.bodies[index].record, record.address + EDGE_OFFSETS[end]
            record[f"other{end}"] = contents.bodies[other].record.address
            record[f"self{end}"] = record.address
            record[f"nextEdge{end}"], body[head] = body[head], edge
            if index in newest:
                older, older_end = newest[index]
                older[f"previousEdge{older_end}"] = edge
            newest[index] = record, end


def _store_broad_phase(header: Record, contents: Contents) -> list[_Write]:
    broad_phase = contents.broad_phase
    nodes, moves = broad_phase.nodes, broad_phase.moves
    header["treeNodes"], header["treeCapacity"] = _native.allocate(nodes.nbytes), len(nodes)
    header["treeRoot"], header["treeFirstFree"] = broad_phase.root, broad_phase.first_free
    header["treeNodeCount"] = np.count_nonzero(nodes["height"] >= 0)
    header["proxyCount"] = np.count_nonzero(nodes["height"] == 0)
    header["moves"] = _native.allocate(moves.itemsize * broad_phase.move_capacity)
    header["moveCapacity"], header["moveCount"] = broad_phase.move_capacity, len(moves)
    return [(header["treeNodes"], nodes.tobytes()), (header["moves"], moves.tobytes())]
