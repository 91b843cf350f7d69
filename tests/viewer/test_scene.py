import json
import math

from simsnap.cli import main

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.viewer.trees import page_of, part, snapshot

pytestmark = pytest.mark.slow

# Takes x to y, y to z and z to x.
TURNED = (0.5, 0.5, 0.5, 0.5)
HALF_EXTENTS = {
    "sphere": (0.5, (0.5, 0.5, 0.5)),
    "box": ((0.1, 0.2, 0.3), (0.3, 0.1, 0.2)),
    "ellipsoid": ((0.1, 0.2, 0.3), (0.3, 0.1, 0.2)),
    "capsule": ((0.2, 0.5), (0.7, 0.2, 0.2)),
    "cylinder": ((0.2, 0.5), (0.5, 0.2, 0.2)),
}


def extent(points):
    return [points.min(axis=0), points.max(axis=0)]


def test_solids_are_where_the_tree_puts_them(tab, tmp_path):
    def solids(y):
        return snapshot(
            part("floor", shape="plane", position=(0.0, 0.0, 0.0)),
            *(
                part(shape, shape=shape, position=(x, y, 1.0), orientation=TURNED, size=size)
                for x, (shape, (size, _)) in enumerate(HALF_EXTENTS.items())
            ),
        )

    tab.open(page_of(tmp_path, solids(0.0), solids(0.5), solids(-1.0)))
    points = tab.points()
    for x, (shape, (_, half)) in enumerate(HALF_EXTENTS.items()):
        expected = [np.subtract((x, 0, 1), half), np.add((x, 0, 1), half)]
        assert_allclose(extent(points[f"/{shape}"]), expected, atol=1e-9)
    assert not points["/floor"][:, 2].any()

    orange, other = tab.coloured_share()
    assert orange == 0 < 0.003 < other
    tab.compare_with(2)
    assert tab.coloured_share()[0] > 0.003

    first_view = tab.chart("drawing", "layout")["scene"]["camera"]["eye"]
    tab.page.hover("#drawing")
    tab.page.mouse.down()
    tab.page.mouse.move(800, 500, steps=3)
    tab.page.mouse.up()
    tab.fill("#selected", 1)
    assert tab.chart("drawing", "layout")["scene"]["camera"]["eye"] != first_view


def test_flat_shapes_and_a_huge_ground(tab, tmp_path):
    corners = np.array([[0.0, 0.0], [2.0, 0.0], [0.0, 1.0]])
    scene = snapshot(
        part("wheel", shape="circle", position=(1.0, 1.0), size=0.5),
        part("wedge", shape="polygon", position=(5.0, 0.0), angle=math.pi / 2, vertices=corners),
        part("ground", shape="segment", vertices=np.array([[-900.0, 0.0], [900.0, 0.0]])),
    )
    tab.open(page_of(tmp_path, scene))
    points = tab.points()
    assert_allclose(extent(points["/wheel"])[1], [1.5, 1.5, 0], atol=1e-9)
    assert_allclose(points["/wedge"][:3, :2], [[5, 0], [5, 2], [4, 0]], atol=1e-9)
    low, high = tab.chart("drawing", "layout")["xaxis"]["range"]
    assert -3 < low < 0.5 < 5 < high < 9
    assert tab.coloured_share()[1] > 0.01


def test_points_take_the_surface_of_a_siblings_cells(tab, tmp_path):
    rest = np.array([[0.0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1]])
    cells = np.array([[0, 1, 2, 3], [1, 2, 3, 4]])
    scene = snapshot(
        part("topology", position=rest, tetrahedra=cells),
        part("dofs", position=rest + 5, velocity=rest),
    )
    tab.open(page_of(tmp_path, scene))
    (mesh,) = tab.chart("drawing")
    assert len(mesh["i"]) == 6
    assert_allclose(tab.points()["/dofs"], rest + 5)


def test_a_group_of_sofas_proposal_is_drawn_and_plotted(tab, tmp_path):
    def root(height):
        position = {"name": "position", "type": "vector<Vec3d>", "value": f"0 0 0 1 {height} 0"}
        return {"name": "root", "components": [{"name": "dofs", "data": [position]}, None]}

    (tmp_path / "group.json").write_text(json.dumps([root(2), root(1.5), root(1e-3)]))
    assert main(["view", str(tmp_path / "group.json"), "-o", str(tmp_path / "page.html")]) == 0
    tab.open(tmp_path / "page.html")
    assert tab.points()["/dofs"].tolist() == [[0, 0, 0], [1, 2, 0]]
    assert tab.chart("plot")[4]["y"] == [2, 1.5, 1e-3]


def test_data_that_make_no_sense_do_not_break_the_page(tab, tmp_path):
    here = (0.0, 0.0, 0.0)
    scene = snapshot(
        part("good", shape="sphere", position=here, size=1.0),
        part("lost", shape="sphere", position=(math.nan, 0.0, math.inf), size=1.0),
        part("sizeless", shape="box", position=here),
        part("unknown", shape="teapot", position=here, orientation="up"),
        part("torn", position=np.eye(3), triangles=np.array([[0, 1, 7]])),
        part("fractions", position=np.eye(3), edges=np.array([[0, 0.5]])),
        part("empty", shape="mesh", position=here, vertices=np.zeros((0, 3))),
        part("index", position=3),
        part("flat", shape="mesh", position=here, vertices=np.zeros((3, 3))),
    )
    tab.open(page_of(tmp_path, scene, snapshot(count=1), scene))
    assert {"/good", "/torn", "/fractions"} <= set(tab.points())
    assert not {"/lost", "/index"} & set(tab.points())
    tab.fill("#selected", 1)
    assert tab.text("#scene-note").startswith("Nothing")
    tab.fill("#selected", 2)
    assert tab.coloured_share()[1] > 0.01
