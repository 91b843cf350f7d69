import simsnap
from simsnap.engines._kit.fields import Choice, Field, Flag, consecutive, integer, pointers
from simsnap.engines._kit.nodes import check_layout, data_of
from simsnap.engines._kit.records import Layout, Record
from simsnap.model.tree import Node

import numpy as np
import pytest

SIGNALLING_NAN = np.frombuffer(b"\x01\x00\x80\x7f", np.float32)[0]
LAYOUT = Layout(
    "Body",
    80,
    {
        "angle": Field(0, "f4"),
        "awake": Flag(4, mask=2),
        "kind": Choice(8, names=("static", "dynamic")),
        "used": integer(12, range(3)),
        "points": Field(16, "f4", (2, 2), strides=(12, 4), count="used"),
        **consecutive(Field(40), "mass drag"),
    },
    {"timer": Field(56, given="awake")},
    pointers(next=64),
)
VALUES = {
    "angle": SIGNALLING_NAN,
    "awake": True,
    "kind": "dynamic",
    "used": 1,
    "points": np.array([[1, 2]], np.float32),
    "mass": -0.0,
    "drag": 0.25,
    "timer": 3.0,
}


def parsed(**changes):
    return LAYOUT.parse(Node("", "Body", data_of(VALUES | changes)))


def test_a_record_keeps_every_bit_through_the_tree():
    record = parsed()
    assert record.raw[:5] == b"\x01\x00\x80\x7f\x02"
    assert LAYOUT.parse(record.describe()).raw == record.raw
    rows = np.frombuffer(record.raw * 2, np.uint8).reshape(2, -1)
    assert LAYOUT["drag"].view(rows).tolist() == [0.25, 0.25]


def test_what_the_engine_leaves_unset_stays_out_of_the_tree():
    record = Record(LAYOUT, bytes(16) + b"\x55" * 64)
    assert (record["timer"], record["points"].shape) == (0, (0, 2))
    assert record.describe().get("next") is None


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("angle", 1.0),
        ("awake", 1),
        ("kind", "other"),
        ("used", 3),
        ("used", True),
        pytest.param("used", 10**5000, id="huge"),
        ("points", np.zeros((2, 2), np.float32)),
        ("points", np.zeros((1, 2))),
        ("mass", None),
    ],
)
def test_a_value_that_does_not_fit_is_refused_by_name(name, value):
    with pytest.raises(simsnap.SnapshotError, match=f"Body.{name} is .*, expected"):
        parsed(**{name: value})


def test_an_attribute_called_layout_does_not_hide_the_number_of_the_layout():
    node = Node("", "", data_of({"layout": "grid"}), internal=data_of({"layout": 2}))
    assert check_layout(node, "ODE", 1, 2) == 2
    with pytest.raises(simsnap.SnapshotError, match="layout 2, and this simsnap reads 1"):
        check_layout(node, "ODE", 1)
