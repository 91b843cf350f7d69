"""The comparison that confirms the layouts, on the installed build."""

from dataclasses import replace

import simsnap
from simsnap.engines.box2d.layout.joints import WHEEL
from simsnap.engines.box2d.layout.world import BODY
from simsnap.engines.box2d.layout_check import compare

import pytest

from tests.engines.box2d import scenes


@pytest.mark.parametrize(
    ("layout", "group", "name"),
    [(BODY, "data", "angle"), (BODY, "structure", "world"), (WHEEL, "data", "motorSpeed")],
)
def test_a_layout_with_a_wrong_offset_is_noticed(layout, group, name):
    world = scenes.joints()
    simsnap.save(world)
    body, wheel = world.bodies[1], world.joints[6]
    body.angle = 0.5
    ends = {"bodyA": wheel.bodyA, "bodyB": wheel.bodyB}
    part, pointers = (body, {"world": world}) if layout is BODY else (wheel, ends)
    compare(layout, part, **pointers)

    moved = replace(layout[name], offset=layout[name].offset + 8)
    wrong = replace(layout, **{group: {**getattr(layout, group), name: moved}})
    with pytest.raises(simsnap.SnapshotError, match=f"{layout.classname}.{name} is not where"):
        compare(wrong, part, **pointers)
