"""Each object of a SOFA scene is drawn once."""

import json

import simsnap
from simsnap.cli import main

import pytest
from numpy.testing import assert_allclose

from tests.engines.sofa.their_files import document_of
from tests.viewer.trees import page_of

pytestmark = pytest.mark.slow

BLOCK = """<EulerImplicitSolver/><CGLinearSolver iterations="9" tolerance="1e-9" threshold="1e-9"/>
    <RegularGridTopology min="{0} 2 0" max="{1} 3 1" n="2 2 2"/><MechanicalObject name="dofs"/>
    <UniformMass totalMass="1"/>
    <Node name="hull">
      <MeshTopology position="{0} 2 0  {1} 2 0  {0} 3 1" triangles="0 1 2"/>
      <MechanicalObject name="dofs"/><BarycentricMapping/>
    </Node>"""
SCENE = f"""<Node name="root" dt="0.02">
  <DefaultAnimationLoop/>
  <Node name="grid"><RegularGridTopology min="0 0 0" max="9 9 9" n="2 2 2"/></Node>
  <Node name="organ">{BLOCK.format(0, 1)}</Node>
  <Node name="skin">
    <MeshOBJLoader name="loader" filename="skin.obj" handleSeams="1"/>
    <OglModel name="model" src="@loader"/>
    <BarycentricMapping input="@/organ/dofs" output="@model"/>
  </Node>
  <Node name="bare">{BLOCK.format(3, 4)}</Node>
  <Node name="linked">{BLOCK.format(6, 7)}
    <Node name="look"><OglModel name="model" position="@../dofs.position" triangles="0 1 2"/></Node>
  </Node>
  <Node name="floor">
    <MeshTopology position="0 0 0  7 0 0  0 0 1" triangles="0 1 2"/><MechanicalObject name="dofs"/>
    <OglModel name="model" position="0 0 0  7 0 0  0 0 1" triangles="0 1 2" color="1 0 0 0.3"/>
  </Node>
</Node>"""
# Two faces whose shared edge is a seam of the texture.
SKIN = """v 0 2 0\nv 1 2 0\nv 0 3 0\nv 1 3 1
vt 0 0\nvt 1 0\nvt 0 1\nvt 0.5 0.5\nvt 0.2 0.2\nvt 1 1
f 1/1 2/2 3/3\nf 2/4 4/6 3/5
"""


@pytest.mark.parametrize("writer", ["simsnap", "the proposal"])
def test_visual_models_stand_for_what_moves_them(writer, tab, tmp_path):
    (tmp_path / "skin.obj").write_text(SKIN)
    (tmp_path / "scene.scn").write_text(SCENE)
    scene = simsnap.sofa.load(tmp_path / "scene.scn")
    scene.step(5)
    if writer == "the proposal":
        (tmp_path / "theirs.json").write_text(json.dumps(document_of(scene)))
        assert main(["view", str(tmp_path / "theirs.json"), "-o", str(tmp_path / "page.html")]) == 0
    else:
        page_of(tmp_path, simsnap.save({"env": scene}))
    tab.open(tmp_path / "page.html")
    tab.page.select_option("#up", "z")
    tab.settle()

    points = {path.removeprefix("/env"): each for path, each in tab.points().items()}
    assert set(points) == {"/skin/model", "/bare/dofs", "/linked/look/model", "/floor/model"}
    assert_allclose(points["/linked/look/model"], scene.data("/linked/dofs.position"), atol=1e-4)
    seams = scene.data("/skin/model.vertPosIdx")
    assert len(seams) == 6
    assert_allclose(points["/skin/model"], scene.data("/skin/model.position")[seams], atol=1e-4)
    assert [(each["opacity"], len(each["i"])) for each in tab.chart("drawing")] == [
        (1, 15),
        (0.3, 1),
    ]
