"""The files of SOFA's snapshot proposal: SOFA reads the values of ours, and theirs are applied."""

import json

import simsnap
from simsnap.formats import read_group

import numpy as np
import pytest

from tests.engines.sofa.cases import load, through_a_file, variant
from tests.engines.sofa.their_files import document_of, entry, misread, written

pytestmark = pytest.mark.slow

DOFS = "/beam/dofs.position"
BOB = "/bob/dofs.position"
PULLED = """<Node name="root" dt="0.02">
  <DefaultAnimationLoop/><CollisionResponse name="contacts" response="{response}"/>
  <Node name="left"><MechanicalObject name="hook" position="-5 0 0  -5 1 0"/></Node>
  <Node name="far right"><MechanicalObject name="hook" position="5 0 0  5 1 0"/></Node>
  <Node name="bob">
    <EulerImplicitSolver/><CGLinearSolver iterations="25" tolerance="1e-12" threshold="1e-12"/>
    <MechanicalObject name="dofs" position="0 0 0  0 1 0" tags="{tags}"/>
    <UniformMass totalMass="2"/>
    <RestShapeSpringsForceField name="pull" stiffness="9" external_rest_shape="@../left/hook"/>
    <SpringForceField name="rod" spring="0 1 {rod}"/>
    <ConstantForceField name="push" indices="0" totalForce="0 0 0"/>
    <BoxROI name="box" box="{box}"/>
    {more}
  </Node>
</Node>"""
USUAL = {
    "response": "PenalityContactForceField",
    "tags": "",
    "rod": "10 0 1",
    "box": "0 0 0 1 1 1",
    "more": "",
}


def pulled(folder, **changes):
    path = folder / f"scene {len(list(folder.glob('*.scn')))}.scn"
    path.write_text(PULLED.format(**USUAL | changes))
    return simsnap.sofa.load(path)


def stepped(scene, steps):
    scene.step(steps)
    return scene


def ours(scene, folder):
    simsnap.save(scene).write(folder / "ours.json")
    return json.loads((folder / "ours.json").read_text())


def applied(document, scene, folder):
    """The warning's text."""
    with pytest.warns(simsnap.InexactWarning, match="too few digits") as caught:
        simsnap.restore(scene, written(document, folder))
    return str(caught[0].message)


def test_our_json_has_sofas_text(tmp_path):
    scene = stepped(load("stale_preconditioner"), 3)
    root = ours(scene, tmp_path)
    position = entry(root, DOFS)
    assert (root["name"], position["type"]) == ("root", "vector<Vec3d>")
    assert np.array(position["value"].split(), float).tobytes() == scene.data(DOFS).tobytes()

    def punctuation(document):
        text = entry(document, "/beam/HexahedronFEMForceField1.stiffnessMatrices")["value"]
        return [letter for letter in text if letter in "[], "]

    assert punctuation(root) == punctuation(document_of(scene))
    assert punctuation(root).count("[") == 2
    assert not simsnap.diff(simsnap.read(tmp_path / "ours.json"), simsnap.save(scene))


@pytest.mark.parametrize("name", ["stale_preconditioner", "friction", "removal", "penalty"])
def test_sofa_reads_each_value_of_our_json(name, tmp_path):
    scene = stepped(load(name), 12)
    root = ours(scene, tmp_path)
    assert misread(scene, root) == []

    entry(root, "/.time")["value"] = entry(document_of(scene), "/.time")["value"]
    assert misread(scene, root) == ["/.time"]


@pytest.mark.parametrize("steps_before", [0, 20])
@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("friction", "/block/dofs.position"),
        ("multistep", "/rope/dofs.position"),
        ("stale_preconditioner", DOFS),
    ],
)
def test_their_file_is_applied_with_a_warning(name, path, steps_before, tmp_path):
    source, scene = stepped(load(name), 30), stepped(load(name), steps_before)
    applied(document_of(source), scene, tmp_path)
    assert scene.time == pytest.approx(0.6)
    assert scene.data(path) == pytest.approx(source.data(path), abs=1e-4)
    assert scene.data(path).tobytes() != source.data(path).tobytes()

    # From here on the run is ours again, and exact.
    scene.step(2)
    other = load(name)
    simsnap.restore(other, through_a_file(scene))
    assert stepped(scene, 5).data(path).tobytes() == stepped(other, 5).data(path).tobytes()


def test_a_file_of_the_scenes_own_state_changes_nothing(tmp_path):
    scene = load("fem")
    before = simsnap.save(scene)
    assert applied(document_of(scene), scene, tmp_path).endswith("go on exactly.")
    assert not simsnap.diff(before, simsnap.save(scene))


@pytest.mark.parametrize("steps_before", [0, 2])
def test_a_solvers_note_that_its_thread_is_busy_is_not_copied(steps_before, tmp_path):
    usual = '<CGLinearSolver name="solver" iterations="15" tolerance="1e-12" threshold="1e-12"/>'
    threaded = """<PCGLinearSolver preconditioner="@ldl" tolerance="1e-20"/>
        <AsyncSparseLDLSolver name="ldl" template="CompressedRowSparseMatrixMat3x3d"/>"""
    build = variant(tmp_path, "fem", (usual, threaded)).build
    document, scene = document_of(stepped(build(), 5)), stepped(build(), steps_before)
    entry(document, "/beam/ldl.enableAssembly")["value"] = "0"
    applied(document, scene, tmp_path)
    assert stepped(scene, 3).time == pytest.approx(0.16)

    unprepared = build()
    unprepared.set("/beam/ldl.enableAssembly", 0)
    with pytest.raises(simsnap.SnapshotError, match="crashed"):
        unprepared.step()


def test_what_sofa_notes_in_its_first_step_is_of_the_start(tmp_path):
    more = """<LinearMovementProjectiveConstraint indices="1" keyTimes="0 1"
        movements="0 0 0  0 0 5"/>"""
    source, scene = stepped(pulled(tmp_path, more=more), 10), pulled(tmp_path, more=more)
    applied(document_of(source), scene, tmp_path)
    assert stepped(scene, 3).data(BOB) == pytest.approx(stepped(source, 3).data(BOB), abs=1e-4)


def test_data_that_are_not_numbers_are_restored(tmp_path):
    changes = {"response": "FrictionContactConstraint", "tags": "soft", "rod": "80 1 3", "box": ""}
    source, scene = pulled(tmp_path, **changes), pulled(tmp_path)
    source.set("/bob/box.box", [])
    applied(document_of(source), scene, tmp_path)
    assert scene.data("/contacts.response") == "FrictionContactConstraint"
    assert scene.data("/bob/dofs.tags") == "soft"
    assert scene.data("/bob/box.box").size == 0
    motion = [stepped(each, 9).data(BOB).tobytes() for each in (source, scene, pulled(tmp_path))]
    assert motion[0] == motion[1] != motion[2]


def test_text_that_was_set_in_the_run_is_saved_exactly(tmp_path):
    scene, other = (stepped(pulled(tmp_path), 3) for _ in range(2))
    document = document_of(scene)
    values = {"/bob/rod.spring": "0 1 80 1 3", "/contacts.response": "FrictionContactConstraint"}
    for path, value in values.items():
        entry(document, path)["value"] = value
    applied(document, scene, tmp_path)
    unchanged = stepped(other, 7).data(BOB).tobytes()
    simsnap.restore(other, through_a_file(stepped(scene, 2)))
    assert {path: other.data(path).strip() for path in values} == values
    assert (
        stepped(other, 2).data(BOB).tobytes() == stepped(scene, 2).data(BOB).tobytes() != unchanged
    )


@pytest.mark.parametrize("steps", [0, 3])
def test_links_are_restored_and_the_run_stays_exact(steps, tmp_path):
    scene, unchanged = (stepped(pulled(tmp_path), steps) for _ in range(2))
    document = document_of(scene)
    entry(document, "/bob/pull.external_rest_shape")["value"] = "@/far right/hook"
    entry(document, "/bob/rod.spring")["value"] = "0 1 80 1 3"
    applied(document, scene, tmp_path)
    scene.step(2)
    in_memory, in_a_file = simsnap.save(scene), through_a_file(scene)
    assert in_memory["/bob/pull.external_rest_shape"] == "@/far right/hook"
    assert ("is a Link that was set" in in_a_file.root.get("replay because")) == (steps > 0)
    wanted = stepped(scene, 30).data(BOB)
    assert wanted[0, 0] > 1 > -1 > stepped(unchanged, 32).data(BOB)[0, 0]
    for other, snap in (scene, in_memory), (pulled(tmp_path), in_a_file), (unchanged, in_a_file):
        simsnap.restore(other, snap)
        assert stepped(other, 30).data(BOB).tobytes() == wanted.tobytes()


def test_another_path_to_the_same_target_is_no_change(tmp_path):
    scene = pulled(tmp_path)
    before, document = simsnap.save(scene), document_of(scene)
    entry(document, "/bob/pull.external_rest_shape")["value"] = "@/left/hook"
    entry(document, "/bob/pull.context")["value"] = "@/left"
    entry(document, "/bob.mechanicalState")["value"] = "@/left/hook"
    applied(document, scene, tmp_path)
    assert not simsnap.diff(before, simsnap.save(scene))


def test_a_file_cannot_choose_what_the_scene_reads_or_writes(tmp_path):
    more = f"""<Visual3DText name="label" text="{tmp_path}/own"/>
        <MeshTopology name="mesh" position="0 0 0  0 1 0" edges="0 1"/>
        <MeshExporter name="out" filename="@label.text" exportEveryNumberOfSteps="0"/>
        <Node name="side"><VariationalSymplecticSolver name="solver" file=""/></Node>"""
    scene = pulled(tmp_path, more=more)
    before, document = simsnap.save(scene), document_of(scene)
    values = {
        "/bob/label.text": f"{tmp_path}/other",
        "/bob/mesh.filename": f"{tmp_path}/other.obj",
        "/bob/out.exportEveryNumberOfSteps": "1",
        "/bob/out.format": "obj",
        "/bob/side/solver.file": f"{tmp_path}/other.csv",
    }
    for path, value in values.items():
        entry(document, path)["value"] = value
    warning = applied(document, scene, tmp_path)
    assert all(f"{path} (it concerns files)" in warning for path in values)
    assert not simsnap.diff(before, simsnap.save(scene))


def test_what_either_side_lacks_is_named(tmp_path):
    more = '<Node name="twin"><MechanicalObject name="extra" position="0 0 0  1 1 1"/></Node>'
    document = document_of(pulled(tmp_path, more=more))
    entry(document, "/bob/pull.external_rest_shape")["value"] = "@twin/extra"
    warning = applied(document, pulled(tmp_path, more='<Node name="own"/>'), tmp_path)
    assert "The scene lacks: /bob/twin, /bob/twin/extra." in warning
    assert "The snapshot lacks: /bob/own." in warning
    assert "/bob/pull.external_rest_shape (the scene lacks its target)" in warning


def test_their_group_file(tmp_path):
    source = load("fem")
    roots = [document_of(stepped(source, 5)) for _ in range(2)]
    (tmp_path / "group.json").write_text(json.dumps(roots))
    scene, times = load("fem"), []
    for member in read_group(tmp_path / "group.json"):
        with pytest.warns(simsnap.InexactWarning):
            simsnap.restore(scene, member.snapshot)
        times.append(scene.time)
    assert times == pytest.approx([0.1, 0.2])


def test_a_bad_value_changes_nothing(tmp_path):
    good = json.dumps(document_of(stepped(pulled(tmp_path), 3)))
    scene = pulled(tmp_path)
    before = simsnap.save(scene)
    for path, value, message in [
        (BOB, "0 0 0", "6 numbers, not 3"),
        (BOB, "zero", "takes numbers"),
        ("/bob/rod.spring", "stiff", "cannot read 'stiff'"),
        ("/bob/rod.spring", "0 4000000000 1 1 1", "in a trial step"),
        ("/bob/pull.external_rest_shape", "@nowhere", "has no .* at '@nowhere'"),
        ("/bob/pull.external_rest_shape", "@rod", "has no .* at '@rod'"),
        ("/bob/pull.external_rest_shape", "@dofs @../left/hook", "only one target"),
    ]:
        document = json.loads(good)
        entry(document, path)["value"] = value
        with pytest.raises(simsnap.SnapshotError, match=message) as error:
            simsnap.restore(scene, written(document, tmp_path))
        assert error.value.path == path or "trial" in message
        assert not simsnap.diff(before, simsnap.save(scene))


@pytest.mark.parametrize(
    ("child", "message"),
    [
        ({"name": "beam", "components": [None, {"name": "dofs", "classname": "X"}]}, "has X here"),
        ({"name": "liver"}, "no node or component"),
    ],
)
def test_a_file_of_another_scene_is_refused(child, message, tmp_path):
    document = {"name": "root", "data": [{"name": "time", "value": "9"}], "children": [child]}
    scene = load("fem")
    with pytest.raises(simsnap.MismatchError, match=message):
        simsnap.restore(scene, written(document, tmp_path))
    assert scene.time == 0


def test_text_cannot_undo_a_cut(tmp_path):
    document = document_of(stepped(load("removal"), 30))
    with pytest.raises(simsnap.SnapshotError, match="other elements"):
        simsnap.restore(load("removal"), written(document, tmp_path))
