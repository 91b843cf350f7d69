"""The part of a world that PyBullet's own calls can both read and set."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from simsnap.engines._kit.nodes import data_of, require
from simsnap.model.tree import Component, Datum, Node

import numpy as np
import pybullet as p

# changeDynamics' keywords, and where getDynamicsInfo has each.
_DYNAMICS = {
    "mass": 0,
    "lateralFriction": 1,
    "rollingFriction": 6,
    "spinningFriction": 7,
    "restitution": 5,
}
_BODY_TYPE, _MULTIBODY = 10, 2


class Body(NamedTuple):
    id: int
    name: str
    position: np.ndarray
    orientation: np.ndarray  # (w, x, y, z), as in every tree.
    linear_velocity: np.ndarray
    angular_velocity: np.ndarray
    #: For each joint, how many coordinates and velocities it has in the next two.
    joint_sizes: np.ndarray
    coordinates: np.ndarray
    velocity: np.ndarray
    #: A row for the base and for each link.
    dynamics: np.ndarray


class Constraint(NamedTuple):
    id: int
    child_pivot: np.ndarray
    child_orientation: np.ndarray
    max_force: float


class World(NamedTuple):
    gravity: np.ndarray
    time_step: float
    substeps: int
    solver_iterations: int
    bodies: tuple[Body, ...]
    constraints: tuple[Constraint, ...]


def read(client: int) -> World:
    parameters = p.getPhysicsEngineParameters(client)
    infos = {number: p.getConstraintInfo(number, client) for number in _constraint_ids(client)}
    return World(
        np.array([parameters[f"gravityAcceleration{axis}"] for axis in "XYZ"]),
        parameters["fixedTimeStep"],
        parameters["numSubSteps"],
        parameters["numSolverIterations"],
        tuple(_read_body(client, number) for number in _body_ids(client)),
        tuple(Constraint(n, np.array(i[7]), np.roll(i[9], 1), i[10]) for n, i in infos.items()),
    )


def _body_ids(client: int) -> list[int]:
    return sorted(p.getBodyUniqueId(index, client) for index in range(p.getNumBodies(client)))


def _constraint_ids(client: int) -> list[int]:
    count = p.getNumConstraints(client)
    return sorted(p.getConstraintUniqueId(index, client) for index in range(count))


def _read_body(client: int, body: int) -> Body:
    position, orientation = p.getBasePositionAndOrientation(body, client)
    linear, angular = p.getBaseVelocity(body, client)
    infos = [p.getDynamicsInfo(body, -1, client)]
    is_multibody = infos[0][_BODY_TYPE] == _MULTIBODY
    joints = range(p.getNumJoints(body, client) if is_multibody else 0)
    infos += [p.getDynamicsInfo(body, link, client) for link in joints]
    dynamics = np.array([[info[place] for place in _DYNAMICS.values()] for info in infos])
    dynamics[:, -1] *= is_multibody  # PyBullet leaves the restitution of other bodies unset.
    states = p.getJointStatesMultiDof(body, joints, client) if joints else ()
    return Body(
        body,
        b"/".join(p.getBodyInfo(body, client)).decode(errors="replace"),
        np.array(position),
        np.roll(orientation, 1),
        np.array(linear),
        np.array(angular),
        np.array([(len(each[0]), len(each[1])) for each in states], np.int32).reshape(-1, 2),
        np.array([number for each in states for number in each[0]], float),
        np.array([number for each in states for number in each[1]], float),
        np.nan_to_num(dynamics),
    )


def first_missing(client: int, world: World) -> str | None:
    """A body or constraint of `world` that the client lacks."""
    present = _body_ids(client)
    for body in world.bodies:
        found = _read_body(client, body.id) if body.id in present else None
        if not found or not np.array_equal(found.joint_sizes, body.joint_sizes):
            return f"body {body.id} ({body.name})"
        if found.name != body.name:
            return f"body {body.id} ({body.name}, where {found.name} is now)"
    lost = {each.id for each in world.constraints} - set(_constraint_ids(client))
    return f"constraint {min(lost)}" if lost else None


def write_structure(client: int, world: World) -> None:
    """Remove what was added since, and set the parameters that differ."""
    for number in set(_constraint_ids(client)) - {each.id for each in world.constraints}:
        p.removeConstraint(number, client)
    for number in set(_body_ids(client)) - {each.id for each in world.bodies}:
        p.removeBody(number, client)
    now = read(client)
    p.setGravity(*world.gravity, client)
    p.setPhysicsEngineParameter(
        fixedTimeStep=world.time_step,
        numSubSteps=world.substeps,
        numSolverIterations=world.solver_iterations,
        physicsClientId=client,
    )
    for body, found in zip(world.bodies, now.bodies, strict=True):
        for row, column in np.argwhere(body.dynamics != found.dynamics).tolist():
            change = {list(_DYNAMICS)[column]: body.dynamics[row, column]}
            p.changeDynamics(body.id, row - 1, **change, physicsClientId=client)
    for each, current in zip(world.constraints, now.constraints, strict=True):
        if not _are_equal(each, current):
            frame = each.child_pivot, np.roll(each.child_orientation, -1)
            p.changeConstraint(each.id, *frame, each.max_force, physicsClientId=client)


def write_motion(client: int, world: World) -> None:
    for body in world.bodies:
        orientation = np.roll(body.orientation, -1)
        p.resetBasePositionAndOrientation(body.id, body.position, orientation, client)
        p.resetBaseVelocity(body.id, body.linear_velocity, body.angular_velocity, client)
        for joint, coordinates, velocity in _joints(body):
            p.resetJointStateMultiDof(body.id, joint, coordinates, velocity, client)


def _joints(body: Body) -> Iterator[tuple[int, list[float], list[float]]]:
    coordinates, velocities = body.coordinates.tolist(), body.velocity.tolist()
    for joint, (count, degrees) in enumerate(body.joint_sizes.tolist()):
        if count:
            yield joint, coordinates[:count], velocities[:degrees]
        del coordinates[:count], velocities[:degrees]


def has_motion(client: int, world: World) -> bool:
    """Whether every position and velocity reads as in `world`."""
    with contextlib.suppress(p.error):
        pairs = ((body, _read_body(client, body.id)) for body in world.bodies)
        return all(_are_equal(saved, found) for saved, found in pairs)
    return False


def _are_equal(first: tuple[Any, ...], second: tuple[Any, ...]) -> bool:
    return all(map(np.array_equal, first, second))


def to_node(world: World) -> Node:
    def data(values: Any, count: int | None = None) -> tuple[Datum, ...]:
        return data_of(dict(list(values._asdict().items())[:count]))

    components = (
        *(Component(f"body{each.id}", "Body", data(each)) for each in world.bodies),
        *(Component(f"constraint{c.id}", "Constraint", data(c)) for c in world.constraints),
    )
    return Node("", "PyBulletRemoteWorld", data(world, 4), components=components)


def from_node(node: Node) -> World:
    """Nothing in it is trusted."""
    bodies = [_body_from(each) for each in node.components if each.classname == "Body"]
    constraints = [
        Constraint(
            each.value("id", int),
            each.array("child_pivot", float, (3,)),
            each.array("child_orientation", float, (4,)),
            each.value("max_force", float),
        )
        for each in node.components
        if each.classname == "Constraint"
    ]
    for ids in ([each.id for each in bodies], [each.id for each in constraints]):
        require(ids == sorted(set(ids)), "the list of ids", "is out of order")
    return World(
        node.array("gravity", float, (3,)),
        node.value("time_step", float),
        node.value("substeps", int),
        node.value("solver_iterations", int),
        tuple(bodies),
        tuple(constraints),
    )


def _body_from(node: Node) -> Body:
    sizes = node.array("joint_sizes", np.int32, (None, 2))
    coordinates, velocities = sizes.sum(axis=0).tolist()
    return Body(
        node.value("id", int),
        node.value("name", str),
        node.array("position", float, (3,)),
        node.array("orientation", float, (4,)),
        node.array("linear_velocity", float, (3,)),
        node.array("angular_velocity", float, (3,)),
        sizes,
        node.array("coordinates", float, (coordinates,)),
        node.array("velocity", float, (velocities,)),
        node.array("dynamics", float, (len(sizes) + 1, len(_DYNAMICS))),
    )
