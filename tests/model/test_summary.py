import simsnap
from simsnap.model.snapshot import Engine, Origin
from simsnap.model.summary import brief
from simsnap.model.tree import Datum, Node

import numpy as np


def test_repr_says_what_it_holds():
    root = Node("", "World", children=(Node("ball", "Body", (Datum.of("x", np.zeros(300)),)),))
    snap = simsnap.Snapshot(root, Origin(engines=(Engine("ode", "0.16.2"),)))
    assert repr(snap) == "<Snapshot of World (ode 0.16.2): 2 nodes, 1 value, 2.4 kB in arrays>"
    assert "x = float64[300] [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, ...]" in snap._repr_html_()


def test_names_stay_text():
    name = "<script>\x1b[2J"
    root = Node(name, name, (Datum(name, name, name),), children=(Node(name, name),))
    snap = simsnap.Snapshot(root, Origin(engines=(Engine(name, name),)))
    assert repr(snap).isprintable()
    assert "<script" not in snap._repr_html_()
    assert "&lt;script&gt;" in snap._repr_html_()


def test_html_of_a_large_tree_is_short():
    node = Node("leaf", "Leaf")
    for _ in range(3):
        node = Node("level", "Level", children=(node,) * 30)
    page = simsnap.Snapshot(node, Origin())._repr_html_()
    assert page.count("<details") <= 401
    assert "more</i>" in page


def test_long_values_are_cut():
    for value in (10**5000, "x" * 10**6, b"x" * 10**6, (("y" * 100,) * 100,) * 100):
        assert len(brief(value)) <= 160


def test_what_numpy_cannot_print():
    assert "cannot be printed" in brief(np.zeros(1, "M8"))
