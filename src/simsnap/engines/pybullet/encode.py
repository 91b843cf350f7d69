"""A saved state as a tree: bodies, joints, constraints and contacts, and then its history."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator

from simsnap.engines._kit.nodes import data_of
from simsnap.engines.pybullet._native import State
from simsnap.engines.pybullet.geometry import (
    MULTIBODY,
    SOFT_BODY,
    Pose,
    SavedWorld,
    named,
    pose_data,
)
from simsnap.engines.pybullet.history import LAYOUTS, History
from simsnap.engines.pybullet.model import Model
from simsnap.engines.pybullet.model_files import ModelFile
from simsnap.model.assets import Asset
from simsnap.model.tree import Component, Datum, Node

import numpy as np
import pybullet

_JOINT_TYPES = {
    getattr(pybullet, f"JOINT_{name.upper()}"): name
    for name in ("revolute", "prismatic", "spherical", "planar", "fixed", "point2point", "gear")
}
_MOTION = {"position", "orientation", "coordinates"}
_MOTION |= {"velocity", "linear_velocity", "angular_velocity"}
_FORM = {"shape", "size", "vertices", "position", "orientation"}


def describe_world(state: State) -> tuple[tuple[Datum, ...], tuple[Component, ...]]:
    """The world's own data, and its components."""
    world = _World(state)
    parameters = world.ask("getPhysicsEngineParameters")
    data = named(
        gravity=np.array([parameters[f"gravityAcceleration{axis}"] for axis in "XYZ"]),
        time_step=parameters["fixedTimeStep"],
        substeps=parameters["numSubSteps"],
        solver_iterations=parameters["numSolverIterations"],
    )
    bodies = tuple(world.bodies())
    has_soft_bodies = any(body.classname == "SoftBody" for body in bodies)
    return data, (*bodies, *world.constraints(has_soft_bodies), world.contacts())


def describe_bodies(state: State, with_shapes: bool) -> tuple[Component, ...]:
    """Only the bodies, to compare with those of a tree."""
    return tuple((_World if with_shapes else _ShapelessWorld)(state).bodies())


def describe_history(history: History, model: Model) -> tuple[Component, ...]:
    """The components from which a restore rebuilds the world."""
    internal = named(
        layout=LAYOUTS[-1],
        calls=np.frombuffer(history.calls, np.uint8),
        rendering=history.rendering,
        search_path=history.search_path,
        spans_resets=history.spans_resets,
        counters=np.array(history.counters, np.int32),
        starts_midway=history.starts_midway,
        sha256=history.digest,
    )
    files = tuple(_describe_file(each, model) for each in history.files)
    journal = Component("journal", "Journal", components=files, internal=internal)
    fields = Component("fields", "Fields", internal=data_of(history.fields))
    return (journal, fields) if history.fields else (journal,)


def _describe_file(file: ModelFile, model: Model) -> Component:
    if file not in model.parts:
        is_asset = file.carried is not None and file.path in model.first_paths
        contents = (Asset if is_asset else Datum).of("contents", file.carried)
        internal = (*named(position=file.position, size=file.size, sha256=file.digest), contents)
        model.parts[file] = Component("file", "File", named(path=file.path), internal=internal)
    node: Component = model.parts[file]
    return node


def motion(components: Iterable[Node]) -> list[tuple[str, bytes]]:
    """The positions and velocities of the bodies and joints among `components`, with paths."""
    return _values(components, ("Body", "SoftBody", "Joint"), _MOTION)


def shapes(components: Iterable[Node]) -> list[tuple[str, bytes]]:
    """The kind, size and pose of each shape among `components`, with paths."""
    return _values(components, ("Shape",), _FORM)


def _values(
    components: Iterable[Node], classes: Container[str], names: Container[str], above: str = ""
) -> list[tuple[str, bytes]]:
    found = []
    for node in components:
        if node.classname in classes:
            wanted = [datum for datum in node.data if datum.name in names]
            found += [
                (f"{above}{node.name}.{d.name}", np.asarray(d.value).tobytes()) for d in wanted
            ]
        if node.components and node.classname != "Journal":
            found += _values(node.components, classes, names, f"{above}{node.name}/")
    return found


class _World(SavedWorld):
    def _ids(self, count: str, by_index: str) -> list[int]:
        return sorted(self.ask(by_index, index) for index in range(self.ask(count)))

    def bodies(self) -> Iterator[Component]:
        return map(self._body, self._ids("getNumBodies", "getBodyUniqueId"))

    def _body(self, body: int) -> Component:
        base_name, name = self.ask("getBodyInfo", body)
        data = named(id=body, name=_text(name or base_name))
        pose = self.ask_if_known("getBasePositionAndOrientation", body)
        dynamics = self.ask_if_known("getDynamicsInfo", body, -1)
        if dynamics and dynamics[10] == SOFT_BODY:
            nodes = self.ask("getMeshData", body, -1, -1, pybullet.MESH_DATA_SIMULATION_MESH)[1]
            return Component(f"body{body}", "SoftBody", data + named(position=np.array(nodes)))
        if not pose or not dynamics:
            return Component(f"body{body}", "Body", data)
        linear, angular = self.ask("getBaseVelocity", body)
        data += pose_data(*pose) + named(
            linear_velocity=np.array(linear),
            angular_velocity=np.array(angular),
            mass=dynamics[0],
            friction=dynamics[1],
        )
        joints = (self._joint(body, index) for index in range(self.ask("getNumJoints", body)))
        shapes = tuple(self.shapes_of(body, -1, pose))
        if not shapes and dynamics[10] != MULTIBODY:
            low, high = np.array(self.ask("getAABB", body))
            box = named(shape="box", size=(high - low) / 2, position=(high + low) / 2)
            shapes = (Component("bounds", "Shape", box),)
        return Component(f"body{body}", "Body", data, components=(*shapes, *joints))

    def _joint(self, body: int, index: int) -> Component:
        info = self.ask("getJointInfo", body, index)
        data = named(index=index, type=_JOINT_TYPES.get(info[2], info[2]), link=_text(info[12]))
        state = self.ask_if_known("getJointStateMultiDof", body, index) if info[3] >= 0 else None
        if state and len(state[0]) == 1:
            data += named(position=state[0][0], velocity=state[1][0], motor_torque=state[3][0])
        elif state:
            data += named(coordinates=np.array(state[0]), velocity=np.array(state[1]))
        link = self.ask_if_known("getLinkState", body, index)
        shapes = tuple(self.shapes_of(body, index, link[:2])) if link else ()
        return Component(_text(info[1]), "Joint", data, components=shapes)

    def constraints(self, ids_only: bool) -> Iterator[Component]:
        for constraint in self._ids("getNumConstraints", "getConstraintUniqueId"):
            if ids_only:  # PyBullet leaves the description of a soft body's anchor unset.
                yield Component(f"constraint{constraint}", "Constraint", named(id=constraint))
                continue
            info = self.ask("getConstraintInfo", constraint)
            data = named(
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

        data = named(
            bodies=column(slice(1, 3), np.int32, 2),
            links=column(slice(3, 5), np.int32, 2),
            position=column(6, float, 3),
            normal=column(7, float, 3),
            distance=column(8, float),
            normal_force=column(9, float),
        )
        return Component("contacts", "Contacts", data)


class _ShapelessWorld(_World):
    def shapes_of(self, body: int, link: int, centre: Pose) -> Iterator[Component]:
        return iter(())


def _text(name: bytes) -> str:
    return name.decode(errors="replace")
