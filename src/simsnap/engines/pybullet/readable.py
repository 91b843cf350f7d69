"""A saved state as bodies, joints, shapes, constraints and contacts."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any

from simsnap.engines.pybullet import _native
from simsnap.engines.pybullet.calls import function_numbers
from simsnap.model import paths
from simsnap.model.tree import Component, Datum, Node

import numpy as np
import pybullet

_JOINT_TYPES = {
    getattr(pybullet, f"JOINT_{name.upper()}"): name
    for name in ("revolute", "prismatic", "spherical", "planar", "fixed", "point2point", "gear")
}
_MULTIBODY, _SOFT_BODY = 2, 3  # getDynamicsInfo's body types.
_MOTION = {"position", "orientation", "coordinates"}
_MOTION |= {"velocity", "linear_velocity", "angular_velocity"}
_FORM = {"shape", "size", "vertices", "position", "orientation"}

Pose = Sequence[Sequence[float]]


def describe_world(state: _native.State) -> tuple[tuple[Datum, ...], tuple[Component, ...]]:
    """The world's own data, and its components."""
    world = _World(state)
    parameters = world.ask("getPhysicsEngineParameters")
    data = _data(
        gravity=np.array([parameters[f"gravityAcceleration{axis}"] for axis in "XYZ"]),
        time_step=parameters["fixedTimeStep"],
        substeps=parameters["numSubSteps"],
        solver_iterations=parameters["numSolverIterations"],
    )
    bodies = tuple(world.bodies())
    has_soft_bodies = any(body.classname == "SoftBody" for body in bodies)
    return data, (*bodies, *world.constraints(has_soft_bodies), world.contacts())


def motion(components: Iterable[Node]) -> dict[str, bytes]:
    """The positions and velocities of the bodies and joints among `components`, by path."""
    return _values(components, ("Body", "SoftBody", "Joint"), _MOTION)


def shapes(components: Iterable[Node]) -> dict[str, bytes]:
    """The kind, size and pose of each shape among `components`, by path."""
    return _values(components, ("Shape",), _FORM)


def _values(
    components: Iterable[Node], classes: Container[str], names: Container[str]
) -> dict[str, bytes]:
    return {
        f"{path}.{datum.name}": np.asarray(datum.value).tobytes()
        for path, node in paths.walk(Node("", "", children=tuple(components)))
        if node.classname in classes
        for datum in node.data
        if datum.name in names
    }


class _World:
    def __init__(self, state: _native.State) -> None:
        self._state = state
        # getCollisionShapeData reads out of bounds on the capsules that these formats make.
        self._has_capsule_hulls = any(
            b"<mujoco" in contents or contents.startswith(b"BULLET")
            for _, _, contents in state.files()
        )

    def ask(self, name: str, *arguments: Any) -> Any:
        return self._state.query(function_numbers()[name], *arguments)

    def _ask_if_known(self, name: str, *arguments: Any) -> Any:
        """Some getters fail on some kinds of body."""
        try:
            return self.ask(name, *arguments)
        except pybullet.error:
            return None

    def _ids(self, count: str, by_index: str) -> list[int]:
        return sorted(self.ask(by_index, index) for index in range(self.ask(count)))

    def bodies(self) -> Iterator[Component]:
        return map(self._body, self._ids("getNumBodies", "getBodyUniqueId"))

    def _body(self, body: int) -> Component:
        base_name, name = self.ask("getBodyInfo", body)
        data = _data(id=body, name=_text(name or base_name))
        pose = self._ask_if_known("getBasePositionAndOrientation", body)
        dynamics = self._ask_if_known("getDynamicsInfo", body, -1)
        if dynamics and dynamics[10] == _SOFT_BODY:
            nodes = self.ask("getMeshData", body, -1, -1, pybullet.MESH_DATA_SIMULATION_MESH)[1]
            return Component(f"body{body}", "SoftBody", data + _data(position=np.array(nodes)))
        if not pose or not dynamics:
            return Component(f"body{body}", "Body", data)
        linear, angular = self.ask("getBaseVelocity", body)
        data += _pose(*pose) + _data(
            linear_velocity=np.array(linear),
            angular_velocity=np.array(angular),
            mass=dynamics[0],
            friction=dynamics[1],
        )
        joints = (self._joint(body, index) for index in range(self.ask("getNumJoints", body)))
        shapes = tuple(self._shapes(body, -1, pose))
        if not shapes and dynamics[10] != _MULTIBODY:
            low, high = np.array(self.ask("getAABB", body))
            box = _data(shape="box", size=(high - low) / 2, position=(high + low) / 2)
            shapes = (Component("bounds", "Shape", box),)
        return Component(f"body{body}", "Body", data, components=(*shapes, *joints))

    def _joint(self, body: int, index: int) -> Component:
        info = self.ask("getJointInfo", body, index)
        data = _data(index=index, type=_JOINT_TYPES.get(info[2], info[2]), link=_text(info[12]))
        state = self._ask_if_known("getJointStateMultiDof", body, index) if info[3] >= 0 else None
        if state and len(state[0]) == 1:
            data += _data(position=state[0][0], velocity=state[1][0], motor_torque=state[3][0])
        elif state:
            data += _data(coordinates=np.array(state[0]), velocity=np.array(state[1]))
        link = self._ask_if_known("getLinkState", body, index)
        shapes = tuple(self._shapes(body, index, link[:2])) if link else ()
        return Component(_text(info[1]), "Joint", data, components=shapes)

    def _shapes(self, body: int, link: int, centre: Pose) -> Iterator[Component]:
        has_mesh = False
        for kind, size, pose in self._geometry(body, link, centre):
            has_mesh |= kind == pybullet.GEOM_MESH
            if outline := _outline(kind, size):
                yield Component("shape", "Shape", outline + _pose(*pose))
        mesh = self._ask_if_known("getMeshData", body, link) if has_mesh else None
        if mesh and mesh[0]:
            outline = _data(shape="mesh", vertices=np.array(mesh[1], np.float32))
            yield Component("shape", "Shape", outline + _pose(*centre))

    def _geometry(self, body: int, link: int, centre: Pose) -> list[tuple[int, Any, Pose]]:
        """A link's collision shapes in the world, or its visual ones if those cannot be read."""
        dynamics = self._ask_if_known("getDynamicsInfo", body, link)
        if not dynamics:
            return []
        if dynamics[10] == _MULTIBODY and not self._has_capsule_hulls:
            origin, shapes = centre, self._ask_if_known("getCollisionShapeData", body, link)
        else:
            inertial = dynamics[3], dynamics[4] if any(dynamics[4]) else (0, 0, 0, 1)
            origin = pybullet.multiplyTransforms(*centre, *pybullet.invertTransform(*inertial))
            visuals = self._ask_if_known("getVisualShapeData", body) or ()
            shapes = [each for each in visuals if each[1] == link]
        return [
            (each[2], each[3], pybullet.multiplyTransforms(*origin, *each[5:7]))
            for each in shapes or ()
        ]

    def constraints(self, ids_only: bool) -> Iterator[Component]:
        for constraint in self._ids("getNumConstraints", "getConstraintUniqueId"):
            if ids_only:  # PyBullet leaves the description of a soft body's anchor unset.
                yield Component(f"constraint{constraint}", "Constraint", _data(id=constraint))
                continue
            info = self.ask("getConstraintInfo", constraint)
            data = _data(
                id=constraint,
                type=_JOINT_TYPES.get(info[4], info[4]),
                bodies=(info[0], info[2]),
                links=(info[1], info[3]),
                parent_pivot=np.array(info[6]),
                child_pivot=np.array(info[7]),
                max_force=info[10],
            )
            yield Component(f"constraint{constraint}", "Constraint", data)

    def contacts(self) -> Component:
        points = self.ask("getContactPoints") or ()

        def column(fields: int | slice, dtype: type, *width: int) -> np.ndarray:
            return np.array([point[fields] for point in points], dtype).reshape(-1, *width)

        data = _data(
            bodies=column(slice(1, 3), np.int32, 2),
            links=column(slice(3, 5), np.int32, 2),
            position=column(6, float, 3),
            normal=column(7, float, 3),
            distance=column(8, float),
            normal_force=column(9, float),
        )
        return Component("contacts", "Contacts", data)


def _outline(kind: int, size: Sequence[float]) -> tuple[Datum, ...]:
    match kind:
        case pybullet.GEOM_SPHERE:
            return _data(shape="sphere", size=size[0])
        case pybullet.GEOM_BOX:
            return _data(shape="box", size=np.array(size) / 2)
        case pybullet.GEOM_CYLINDER:
            return _data(shape="cylinder", size=np.array([size[1], size[0] / 2]))
        case pybullet.GEOM_CAPSULE:
            return _data(shape="capsule", size=np.array([size[1], size[0] / 2]))
        case pybullet.GEOM_PLANE:
            return _data(shape="plane")
    return ()


def _pose(position: Sequence[float], xyzw: Sequence[float]) -> tuple[Datum, ...]:
    return _data(position=np.array(position), orientation=np.array([xyzw[3], *xyzw[:3]]))


def _data(**values: Any) -> tuple[Datum, ...]:
    return tuple(Datum.of(name, value) for name, value in values.items())


def _text(name: bytes) -> str:
    return name.decode(errors="replace")
