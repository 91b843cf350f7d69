"""The comparison that confirms the layouts, and the codec that applies them."""

import random
from dataclasses import replace

import simsnap
from simsnap.engines._kit.records import Record
from simsnap.engines.box2d.codec import codec
from simsnap.engines.box2d.layout.joints import JOINTS, WHEEL
from simsnap.engines.box2d.layout.world import BODY, CONTACT, FIXTURE, SHAPES, WORLD
from simsnap.engines.box2d.layout_check import compare
from simsnap.formats import same_tree

import numpy as np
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


@pytest.mark.parametrize(
    "layout", [WORLD, BODY, FIXTURE, CONTACT, *SHAPES, *JOINTS], ids=lambda each: each.classname
)
def test_the_native_codec_agrees_with_the_kit(layout):
    rng = random.Random(0)
    for _ in range(20):
        record = Record(layout, rng.randbytes(layout.size))
        for name, field in layout.described.items():
            if allowed := getattr(field, "names", field.allowed):
                record[name] = rng.choice(allowed)
        node = record.describe("part")
        assert same_tree(codec(layout).describe("part", bytes(record.raw)), node)
        assert codec(layout).parse(node) == layout.parse(node).raw

    for group in ("data", "internal"):
        for datum in getattr(node, group):
            for value in (None, 1.5, "text", 2**70, np.zeros(2), np.zeros((5, 5), np.float32)):
                wrong = [
                    replace(datum, value=value) if each is datum else each
                    for each in getattr(node, group)
                ]
                with pytest.raises(simsnap.SnapshotError, match=f"{datum.name} is"):
                    codec(layout).parse(replace(node, **{group: tuple(wrong)}))
