"""The files of SOFA's snapshot proposal: ours have their shape, and theirs are applied."""

import json

import simsnap
from simsnap.formats import read_group

import numpy as np
import pytest

from tests.engines.sofa.cases import load

pytestmark = pytest.mark.slow

DOFS = "/beam/dofs.position"


def as_the_proposal_writes(node):
    """Only its keys, and six digits."""

    def shortened(word):
        try:
            return f"{float(word):g}"
        except ValueError:
            return word

    def entry(each):
        value = " ".join(map(shortened, each["value"].split()))
        return {"name": each["name"], "type": each["type"], "value": value}

    kept = {key: node[key] for key in ("name", "classname")}
    kept |= {key: [entry(each) for each in node[key]] for key in ("data", "links")}
    below = [key for key in ("components", "children", "slaves") if key in node]
    return kept | {key: [as_the_proposal_writes(each) for each in node[key]] for key in below}


def saved_after(steps, name, folder):
    scene = load(name)
    scene.step(steps)
    simsnap.save(scene).write(folder / "ours.json")
    return scene, json.loads((folder / "ours.json").read_text())


def applied(document, scene, folder):
    (folder / "theirs.json").write_text(json.dumps(document, indent=5))
    simsnap.restore(scene, simsnap.read(folder / "theirs.json"))


def test_our_json_has_sofas_text(tmp_path):
    scene, root = saved_after(10, "fem", tmp_path)
    assert root["name"] == "root"
    (dofs,) = [each for each in root["children"][0]["components"] if each["name"] == "dofs"]
    data = {each["name"]: each for each in dofs["data"]}
    assert (dofs["classname"], data["position"]["type"]) == ("MechanicalObject", "vector<Vec3d>")
    assert (
        np.array(data["position"]["value"].split(), float).tobytes() == scene.data(DOFS).tobytes()
    )


@pytest.mark.parametrize(("name", "path"), [("fem", DOFS), ("friction", "/block/dofs.position")])
def test_their_file_is_applied_with_a_warning(name, path, tmp_path):
    source, root = saved_after(30, name, tmp_path)
    scene = load(name)
    with pytest.warns(simsnap.InexactWarning, match="too few digits"):
        applied(as_the_proposal_writes(root), scene, tmp_path)
    assert scene.time == pytest.approx(0.6)
    assert scene.data(path) == pytest.approx(source.data(path), abs=1e-4)
    assert scene.data(path).tobytes() != source.data(path).tobytes()

    # From here on the run is ours again, and exact.
    scene.step(2)
    other = load(name)
    simsnap.restore(other, simsnap.save(scene))
    scene.step(5)
    other.step(5)
    assert scene.data(path).tobytes() == other.data(path).tobytes()


def test_their_group_file(tmp_path):
    roots = [as_the_proposal_writes(saved_after(steps, "fem", tmp_path)[1]) for steps in (5, 10)]
    (tmp_path / "group.json").write_text(json.dumps(roots))
    scene, times = load("fem"), []
    for member in read_group(tmp_path / "group.json"):
        with pytest.warns(simsnap.InexactWarning):
            simsnap.restore(scene, member.snapshot)
        times.append(scene.time)
    assert times == pytest.approx([0.1, 0.2])


def beam_with(classname, value):
    data = [{"name": "position", "value": value}]
    dofs = {"name": "dofs", "classname": classname, "data": data}
    beam = {"name": "beam", "components": [None, dofs]}
    return {"name": "root", "data": [{"name": "time", "value": "9"}], "children": [beam]}


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (beam_with("UniformMass", "0 0 0"), "has UniformMass here"),
        (beam_with("MechanicalObject", "0 0 0"), "60 numbers, not 3"),
        (beam_with("MechanicalObject", "zero"), "takes numbers"),
        ({"name": "root", "children": [{"name": "liver"}]}, "no node or component"),
    ],
)
def test_a_file_that_does_not_fit_changes_nothing(document, message, tmp_path):
    scene = load("fem")
    with pytest.raises(simsnap.SnapshotError, match=message):
        applied(document, scene, tmp_path)
    assert scene.time == 0


def test_text_cannot_undo_a_cut(tmp_path):
    _, root = saved_after(30, "removal", tmp_path)
    with pytest.raises(simsnap.SnapshotError, match="other elements"):
        applied(as_the_proposal_writes(root), load("removal"), tmp_path)
