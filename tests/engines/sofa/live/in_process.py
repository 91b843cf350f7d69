"""The tests of live scenes. `test_in_process.py` runs them with SOFA's C++ library loaded first."""

import dataclasses

import simsnap
from simsnap.engines.sofa.live import writing
from simsnap.engines.sofa.live.state import HeldState
from simsnap.model.tree import Datum

import numpy as np
import pytest

from tests.conformance import ROOT
from tests.engines.sofa.cases import with_zeros
from tests.engines.sofa.live.hosted import Root, by

ROUTES = pytest.mark.parametrize("route", ["memory", "file"])


@pytest.mark.parametrize(
    "name", ["fem", "friction", "penalty", "joint", "removal", "multistep", "assembled_contacts"]
)
def test_a_scene_goes_on_exactly(name):
    wanted, root = Root(name).run(45), Root(name)
    first = simsnap.save(root)
    assert root.run(25) == wanted[:5]
    middle = simsnap.save(root)
    assert root.run(20) == wanted[5:]
    simsnap.restore(root, first)
    assert root.run(10) == wanted[:2]
    for into, route in ((root, "memory"), (Root(name), "file")):
        simsnap.restore(into, by(route, middle))
        assert into.run(20) == wanted[5:]
    simsnap.restore(root, by("file", first))
    assert root.run(10) == wanted[:2]


@pytest.mark.parametrize(
    ("name", "hook"), [("friction", "previous forces"), ("fem", "element materials")]
)
def test_a_hook_matters(name, hook):
    root = Root(name)
    root.run(25)
    state, wanted = HeldState(root.top), root.run(10)
    state.saved = state.saved._replace(records=with_zeros(state.saved.records, hook))
    writing.into_own(state)
    root.steps = 25
    assert root.run(10) != wanted


@ROUTES
def test_added_components_go(route):
    root = Root("removal")
    root.run(10)
    snap, paths = simsnap.save(root), list(root.addresses())
    wanted = root.run(35)
    simsnap.restore(root, snap)
    root.add("/block", "FixedProjectiveConstraint", name="clamp", indices="3 7")
    root.add("/", "VisualStyle", name="style")
    clamped = simsnap.save(root)
    held = root.run(35)
    assert held != wanted
    simsnap.restore(root, by(route, snap))
    assert len(root.addresses()) == len(paths)
    assert root.run(35) == wanted
    simsnap.restore(root, clamped)
    assert root.run(35) == held


def test_removed_nodes_and_components_come_back():
    root = Root("friction")
    root.run(25)
    snap, wanted = simsnap.save(root), root.run(15)
    simsnap.restore(root, snap)
    root.remove("/other")
    root.remove("/block/hull/LineCollisionModel1")
    assert root.run(15) != wanted
    simsnap.restore(root, snap)
    assert root.run(15) == wanted


@pytest.mark.parametrize("name", ["fem", "friction", "joint", "removal", "mapping", "summed"])
def test_a_file_makes_all_that_the_scene_lacks(name):
    root, empty = Root(name), Root("empty")
    root.run(25)
    simsnap.restore(empty, by("file", simsnap.save(root)))
    assert empty.run(15) == root.run(15)


def test_a_file_makes_a_body_whose_mesh_came_from_a_loader(tmp_path):
    (tmp_path / "sheet.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 0 1\nv 1 0 1\nf 1 2 3\nf 2 4 3\n")
    root, empty = Root("sheet", search_paths=[tmp_path]), Root("empty")
    root.run(10)
    (tmp_path / "sheet.obj").unlink()
    simsnap.restore(empty, by("file", simsnap.save(root)))
    assert empty.run(20) == root.run(20)


def test_a_file_adds_to_the_nodes_that_are_there():
    root, other = Root("removal"), Root("removal")
    root.run(10)
    root.add("/block", "FixedProjectiveConstraint", name="clamp", indices="3 7")
    root.run(15)
    simsnap.restore(other, by("file", simsnap.save(root)))
    assert other.run(20) == root.run(20) != Root("removal").run(45)[5:]


def test_a_file_makes_no_exporter_and_leaves_the_scene_as_it_was(tmp_path):
    root, other = Root("joint"), Root("joint")
    root.add("/lower", "UniformVelocityDampingForceField")
    root.add("/lower", "WriteState", name="log", filename=str(tmp_path / "log"))
    root.run(5)
    with pytest.raises(
        simsnap.MismatchError, match="WriteState at /lower/log that the scene lacks"
    ):
        simsnap.restore(other, by("file", simsnap.save(root)))
    assert other.run(10) == Root("joint").run(10)


def test_another_scene_is_refused():
    with pytest.raises(simsnap.MismatchError, match="of another scene: this one lacks /beam/dofs"):
        simsnap.restore(Root("joint"), by("file", simsnap.save(Root("fem"))))


@pytest.mark.parametrize("kind", ["force fields", "states"])
def test_a_matrix_sums_in_the_order_of_the_saved_scene(kind):
    """SOFA goes by addresses, and those of a new scene cannot be in both of these orders."""
    root, futures = Root("summed"), []
    root.run(5)
    state = HeldState(root.top)
    for _ in range(2):
        for record in state.saved.records:
            record.internal[:] = [
                _reversed(field) if field.name == f"order of {kind}" else field
                for field in record.internal
            ]
        writing.into_own(state)
        root.steps, other = 5, Root("summed")
        simsnap.restore(other, by("file", simsnap.save(root)))
        futures.append(root.run(10))
        assert other.run(10) == futures[-1]
    assert futures[0] != futures[1]


def _reversed(field):
    content = np.frombuffer(field.value.content, np.int32)[::-1].tobytes()
    return field._replace(value=field.value._replace(content=content))


def test_a_matrix_forgets_a_force_field_that_a_restore_takes_out():
    root = Root("summed")
    root.run(5)
    early, wanted = simsnap.save(root), root.run(5)
    root.add("/beam/upper", "RestShapeSpringsForceField", stiffness="50")
    root.run(5)
    late, held = simsnap.save(root), root.run(5)
    for snap, motion in ((early, wanted), (late, held), (early, wanted)):
        simsnap.restore(root, snap)
        assert root.run(5) == motion


def test_a_matrix_that_sums_a_node_that_is_switched_off_is_named():
    root = Root("summed")
    root.run(5)
    root.set("/beam/upper.activated", "0")
    with pytest.raises(simsnap.MismatchError, match="still sums a component that was removed"):
        simsnap.restore(root, simsnap.save(root))


@ROUTES
@pytest.mark.parametrize(
    ("owner", "data", "text"),
    [
        ("/beam/fem", "youngModulus", "100"),
        ("/beam/fem", "method", "polar"),
        ("/beam/upper/mapping", "useRestPosition", "1"),
    ],
)
def test_what_a_reinit_computed_comes_back(route, owner, data, text):
    root = Root("summed")
    root.run(5)
    early, wanted = by(route, simsnap.save(root)), root.run(5)
    simsnap.restore(root, early)
    root.set("/beam/upper/dofs.rest_position", "0.1 0.5 0.5  1 0.5 0.5  1.5 0.5 0.5")
    root.set(f"{owner}.{data}", text)
    root.reinit(owner)
    late, changed = by(route, simsnap.save(root)), root.run(5)
    assert changed != wanted
    for into, snap, motion in ((root, early, wanted), (Root("summed"), late, changed)):
        simsnap.restore(into, snap)
        assert into.run(5) == motion


@ROUTES
def test_a_rigid_mass_comes_back(route):
    root = Root("friction")
    root.run(20)
    snap, wanted = by(route, simsnap.save(root)), root.run(10)
    root.set("/block/UniformMass1.totalMass", "3")
    root.reinit("/block/UniformMass1")
    simsnap.restore(root, snap)
    assert root.run(10) == wanted


@ROUTES
def test_a_data_that_sofa_has_only_as_text_comes_back(route):
    root = Root("assembled_contacts")
    snap = by(route, simsnap.save(root))
    root.set("/block/hull/PointCollisionModel1.group", "4")
    root.set("/floor/TriangleCollisionModel1.group", "4")
    simsnap.restore(root, snap)
    assert root.run(25) == Root("assembled_contacts").run(25)


@pytest.mark.parametrize("action", ["reset", "init", "unload"])
def test_what_sofa_does_to_a_whole_scene_is_undone(action):
    root = Root("friction")
    root.run(25)
    snap, wanted = simsnap.save(root), root.run(10)
    root.top.call(action)
    simsnap.restore(root, snap)
    assert root.run(10) == wanted


@ROUTES
def test_parameters_come_back(route):
    root = Root("joint")
    root.run(10)
    snap, wanted = simsnap.save(root), root.run(10)
    root.set("/.gravity", "1 2 3")
    root.set("/lower/EulerImplicitSolver1.rayleighMass", "0.7")
    simsnap.restore(root, by(route, snap))
    assert root.run(10) == wanted


@ROUTES
def test_a_class_without_a_hook_is_named(route):
    root = Root("friction")
    root.add("/block", "MechanicalStateController", name="mouse", template="Rigid3")
    root.run(5)
    snap, wanted = by(route, simsnap.save(root)), root.run(5)
    named = r"/block/mouse \(MechanicalStateController\) may have state outside its Data"
    with pytest.raises(simsnap.MismatchError, match=named):
        simsnap.restore(root, snap)
    with pytest.warns(simsnap.InexactWarning, match=named):
        simsnap.restore(root, snap, force=True)
    assert root.run(5) == wanted


def test_a_matrix_that_no_hook_holds_is_named():
    root = Root("dense_preconditioner")
    root.run(5)
    with pytest.raises(simsnap.MismatchError, match="keeps a matrix for several steps"):
        simsnap.restore(root, simsnap.save(root))


@pytest.mark.parametrize("name", ["summed", "constant_pattern", "stale_preconditioner"])
def test_a_matrix_takes_the_time_step_of_the_first_step_again(name):
    root = Root(name)
    first, wanted = simsnap.save(root), root.run(10)
    simsnap.restore(root, first)
    root.set("/.dt", "0.03")
    root.run(5)
    late, longer = simsnap.save(root), root.run(5)
    for into, snap in ((root, late), (Root(name), by("file", late))):
        simsnap.restore(root, first)
        assert root.run(10) == wanted
        simsnap.restore(root, first)
        simsnap.restore(into, snap)
        assert into.run(5) == longer


def test_tables_of_other_parameters_are_named():
    root = Root("mapping")
    snap = simsnap.save(root)
    root.set("/rope/both/SubsetMultiMapping1.indexPairs", "0 0  1 1  1 0  1 2")
    with pytest.raises(
        simsnap.MismatchError, match="computed from its 'indexPairs', which differs"
    ):
        simsnap.restore(root, snap)


@ROUTES
def test_a_body_that_was_moved_since_its_mapping_was_applied(route):
    def moved():
        root = Root("friction")
        root.add("/block/hull", "ConstantForceField", indices="1", totalForce="0 3 1")
        root.run(5)
        root.set("/block/dofs.position", "0 1 0 0 0.6 0 0.8")
        return root

    root = moved()
    simsnap.restore(root, by(route, simsnap.save(root)))
    assert root.run(5) == moved().run(5)


def test_a_mapping_whose_jacobian_is_of_other_positions_is_named():
    root = Root("mapping")
    root.run(5)
    root.set("/rope/dofs.position", "1 1 0  2 0 1  3 0 0")
    with pytest.raises(simsnap.MismatchError, match=r"\(DistanceMapping\) was last applied before"):
        simsnap.restore(root, simsnap.save(root))


def test_an_edited_file_is_refused():
    root = Root("fem")
    snap = by("file", simsnap.save(root))
    data = [Datum(d.name, d.type, 2 * d.value) if d.name == "dt" else d for d in snap.root.data]
    edited = simsnap.Snapshot(dataclasses.replace(snap.root, data=tuple(data)), snap.origin)
    with pytest.raises(simsnap.FormatError, match="changed after they were saved"):
        simsnap.restore(root, edited)


@pytest.mark.filterwarnings("ignore::simsnap.InexactWarning")
def test_a_stored_file_of_the_first_layout_goes_on_exactly():
    """Never write the file again. It may be from another Python or NumPy, which warns."""
    wanted, root = Root("friction").run(35)[5:], Root("friction")
    assert root.run(10) != wanted
    simsnap.restore(root, simsnap.read(ROOT / "tests/stored/sofa-live-1.simsnap"))
    assert root.run(10) == wanted
