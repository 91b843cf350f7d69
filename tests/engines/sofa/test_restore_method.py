"""The choice between a direct restore and a replay, and the files of both."""

import random

import simsnap
from simsnap.engines.sofa import adapters, audited_classes, history, records, restore_method
from simsnap.model import paths

import numpy as np
import pytest

from tests.conformance import run, started
from tests.engines.sofa.cases import (
    DIRECT,
    FOLDER,
    REPLAYED,
    load,
    method,
    through_a_file,
    variant,
    with_internal,
    with_zeros,
)

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", DIRECT)
def test_fields_restore_at_random_moments(name):
    case, chance = DIRECT[name], random.Random(name)
    expected = run(case, case.build(), 0, 260)
    scene, other, t = case.build(), case.build(), 0
    for moment in [0, 1, *sorted(chance.sample(range(2, 220), 4))]:
        run(case, scene, t, moment - t)
        t = moment
        snap = through_a_file(scene)
        assert method(snap) == "fields", snap.root.get("replay because")
        simsnap.restore(other, snap)
        assert run(case, other, t, 40) == expected[t : t + 40]


@pytest.mark.parametrize("name", DIRECT)
def test_a_resumed_run_has_the_tree_of_an_unbroken_one(name):
    case = DIRECT[name]
    unbroken, resumed = started(case), case.build()
    snap = through_a_file(unbroken)
    simsnap.restore(resumed, snap)
    assert not simsnap.diff(snap, simsnap.save(resumed))
    for start, count in [(40, 1), (41, 60)]:
        for scene in (unbroken, resumed):
            run(case, scene, start, count)
        assert not simsnap.diff(simsnap.save(unbroken), simsnap.save(resumed))


@pytest.mark.parametrize("field", ["places of points", "graph curves"])
def test_the_tree_needs_what_no_motion_shows(field):
    case = DIRECT["penalty"]
    scene, other = started(case), started(case)
    records.send(
        other._run.worker, with_zeros(records.fetch(scene._run.worker, shown=False), field)
    )
    if field == "places of points":
        assert run(case, scene, 40, 1) == run(case, other, 40, 1)
    assert simsnap.diff(simsnap.save(scene), simsnap.save(other))


def test_padding_is_zero():
    tree = simsnap.save(started(DIRECT["penalty"])).root
    lists = [node.get("contacts bytes") for _, node in paths.walk(tree)]
    contacts = np.concatenate([each for each in lists if each is not None]).reshape(-1, 72)
    ages, padding = contacts[:, 64:68], contacts[:, 68:]
    assert ages.any()
    assert not padding.any()


LDL = '<SparseLDLSolver name="ldl" template="CompressedRowSparseMatrixMat3x3d"'
MATRIX = '<MatrixLinearSystem name="matrix" template="CompressedRowSparseMatrixMat3x3d"/>'
LINK = ' linearSystem="@matrix"'
VARIANTS = {
    **{
        kind: (
            "stale_preconditioner",
            (MATRIX, ""),
            (' preconditionerSystem="@matrix"', ""),
            (LDL + LINK, f'<{kind} name="ldl"'),
        )
        for kind in ("JacobiPreconditioner", "BlockJacobiPreconditioner", "SSORPreconditioner")
    },
    **{
        kind: ("assembled_contacts", ("BlockGaussSeidelConstraintSolver", kind))
        for kind in ("ImprovedJacobiConstraintSolver", "NNCGConstraintSolver")
    },
    "NewmarkImplicitSolver": ("penalty", ("EulerImplicitSolver", "NewmarkImplicitSolver")),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_other_solvers_restore_directly(name, tmp_path):
    case = variant(tmp_path, *VARIANTS[name])
    scene, other = started(case), case.build()
    snap = through_a_file(scene)
    assert method(snap) == "fields", snap.root.get("replay because")
    expected = run(case, scene, 40, 30)
    assert run(case, other, 40, 30) != expected
    simsnap.restore(other, snap)
    assert run(case, other, 40, 30) == expected


def test_penalty_contacts_in_an_assembled_matrix_are_replayed_before_they_touch(tmp_path):
    solver = '<CGLinearSolver iterations="10" tolerance="1e-12" threshold="1e-12"/>'
    apart = ("0 0.5 0  0.8 0.6", "0 1.2 0  1.8 1.1"), ("0.4 0.5 0.7", "0.4 1.5 1.7")
    case = variant(tmp_path, "penalty", (solver, "<SparseLDLSolver/>"), *apart)
    scene, other = case.build(), case.build()
    scene.step(2)
    snap = through_a_file(scene)
    assert not len(snap["/.contacts 1"])
    assert "SparseLDLSolver1 sums penalty contacts" in snap.root.get("replay because")
    simsnap.restore(other, snap)
    assert run(case, other, 2, 60) == run(case, scene, 2, 60)


@pytest.mark.parametrize(
    ("name", "field"),
    [
        ("fem", "plastic strains"),
        ("joint", "previous forces"),
        ("friction", "previous forces"),
        ("mapping", "previous positions"),
        ("stale_preconditioner", "steps since assembly"),
        ("warped_preconditioner", "steps since assembly"),
        ("constant_pattern", "matrix columns"),
        ("multistep", "solves"),
        ("multistep", "times"),
    ],
)
def test_the_hooks_are_needed(name, field):
    case = DIRECT[name]
    scene = started(case)
    run(case, scene, 40, 32)
    fields = records.fetch(scene._run.worker, shown=False)
    expected = run(case, scene, 72, 20)
    records.send(scene._run.worker, fields)
    assert run(case, scene, 72, 20) == expected
    records.send(scene._run.worker, with_zeros(fields, field))
    assert run(case, scene, 72, 20) != expected


def test_contacts_and_cuts_are_in_the_tree():
    friction = simsnap.save(started(DIRECT["friction"]))
    classes = {node.classname for _, node in paths.walk(friction.root)}
    assert {"FrictionContact", "UnilateralLagrangianConstraint", "CubeCollisionModel"} <= classes
    assert len(simsnap.save(started(DIRECT["removal"]))["/block/mesh.tetrahedra"]) < 18


def test_parents_of_nodes_and_data_are_links():
    assert simsnap.save(load("fem"))["/beam/fixed.parent of indices"] == "@/beam/wall.indices"
    assert simsnap.save(load("fem"))["/beam/skin.parents"] == "@/beam"


def test_the_audit_names_the_state_that_it_cannot_reach():
    scene = REPLAYED.build()
    run(REPLAYED, scene, 0, 10)
    snap = simsnap.save(scene)
    assert method(snap) == "replay"
    assert "/beam/system (PreconditionedMatrixFreeSystem" in snap.root.get("replay because")


def test_the_trial_finds_what_a_wrong_audit_lets_through(monkeypatch):
    monkeypatch.setattr(audited_classes, "covers", lambda *_: True)
    snap = simsnap.save(started(REPLAYED))
    assert "in a trial" in snap.root.get("replay because")
    monkeypatch.setattr(restore_method, "TRIAL_STEPS", 0)
    assert method(simsnap.save(started(REPLAYED))) == "fields"


@pytest.mark.parametrize(("steps_before", "expected"), [(0, "fields"), (5, "replay")])
def test_a_set_on_a_mapping_with_private_memory(steps_before, expected):
    case = DIRECT["mapping"]
    scene, other = case.build(), case.build()
    scene.step(steps_before)
    scene.set("/rope/both/stretch/DistanceMapping1.restLengths", [1, 0.9, 1])
    other.step(2)
    scene.step(5)
    snap = through_a_file(scene)
    assert method(snap) == expected
    simsnap.restore(other, snap)
    assert run(case, other, 0, 20) == run(case, scene, 0, 20)


def test_a_script_of_cuts_is_rewound(tmp_path):
    cuts = "".join(f"T= {0.1 * k + 0.05}\nREMOVE= 1\n{k}\n" for k in range(6))
    (tmp_path / "cuts.txt").write_text(cuts)
    text = (FOLDER / "removal.scn").read_text()
    (tmp_path / "cut.scn").write_text(text.replace('useDataInputs="1"', 'filename="cuts.txt"'))
    case = DIRECT["removal"]
    scene, other = (simsnap.sofa.load(tmp_path / "cut.scn") for _ in range(2))
    scene.step(12)
    snap = simsnap.save(scene)
    expected = run(case, scene, 0, 30)
    assert len(scene.data("/block/mesh.tetrahedra")) < len(snap["/block/mesh.tetrahedra"]) < 18
    assert method(snap) == "fields"
    for each in (scene, other):
        simsnap.restore(each, snap)
        assert run(case, each, 0, 30) == expected


def test_a_scene_with_a_thread_is_replayed(tmp_path):
    text = (FOLDER / "fem.scn").read_text()
    solver = text[text.index("<CGLinearSolver") : text.index("<RegularGridTopology")]
    (tmp_path / "async.scn").write_text(text.replace(solver, "<AsyncSparseLDLSolver/>"))
    scene = simsnap.sofa.load(tmp_path / "async.scn")
    scene.step(3)
    assert "thread" in simsnap.save(scene).root.get("replay because")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('youngModulus="900"', 'youngModulus="901"', "/beam/fem: .* other values"),
        ('name="push"', 'name="pull"', "/beam/push: .* ConstantForceField here"),
    ],
)
def test_another_scene_is_refused(old, new, message, tmp_path):
    (tmp_path / "other.scn").write_text((FOLDER / "fem.scn").read_text().replace(old, new))
    with pytest.raises(simsnap.SnapshotError, match=message):
        simsnap.restore(simsnap.sofa.load(tmp_path / "other.scn"), through_a_file(load("fem")))


DAMAGE = {
    "limit": {"steps": history.MOST_STEPS + 1, "replay because": "it has to"},
    "steps is out of range": {"steps": -1},
    "were set are not paths": {"edited objects": (1,)},
    "changed after": {"steps": 41},
    "do not fit their values": {"edits": np.array([[0, 7, 24]], np.int64)},
    "layout 99": {"layout": 99},
    "were changed": {"rand": np.zeros(3, np.int32)},
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_damaged_tree_is_refused(message):
    snap = with_internal(simsnap.save(started(DIRECT["fem"])), **DAMAGE[message])
    with pytest.raises(simsnap.SnapshotError, match=message):
        simsnap.restore(load("fem"), snap)


@pytest.mark.parametrize(
    ("case", "damage", "message"),
    [
        (DIRECT["friction"], {"contacts_1": np.array([[0, 99, -1, -1, 0]])}, "'contacts'"),
        (DIRECT["friction"], {"rand": np.full(34, 99, np.int32)}, "'rand'"),
        (REPLAYED, {"steps": 41}, "did not lead to the saved value"),
        (REPLAYED, {"edit_targets": (("/beam/dofs.position", "f8"),)}, "cannot be set"),
    ],
)
def test_a_forged_tree_is_refused_and_nothing_is_lost(case, damage, message):
    forged = with_internal(simsnap.save(started(case)), **damage)
    parts = records.from_tree(forged.root), history.History.read(forged.root), case is REPLAYED
    scene, untouched = case.build(), case.build()
    scene.step(3)
    untouched.step(3)
    with pytest.raises(simsnap.SnapshotError, match=message):
        simsnap.restore(scene, with_internal(forged, digest=adapters._digest(*parts)))
    assert run(case, scene, 0, 10) == run(case, untouched, 0, 10)
