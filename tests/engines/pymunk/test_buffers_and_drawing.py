"""Pymunk's helper objects, which a step may read as well."""

from importlib import import_module
from importlib.util import find_spec

import simsnap

import numpy as np
import pymunk
import pytest

from tests.engines.pymunk import scenes
from tests.engines.pymunk.helpers import both_ways, copy_by_transfer, future, save_to_file, settled

batch = find_spec("pymunk.batch") and import_module("pymunk.batch")
lends_memory = pytest.mark.skipif(
    not hasattr(batch, "set_space_bodies"), reason="Pymunk writes batches from 6.7 on"
)


class Tracer(pymunk.SpaceDebugDrawOptions):
    def __init__(self):
        super().__init__()
        self.circles = []

    def draw_circle(self, position, angle, radius, outline_color, fill_color):
        self.circles.append((position, radius, outline_color))


@both_ways
@pytest.mark.parametrize("replaced", [False, True])
def test_drawing_options(save, replaced):
    def drawn(sim):
        sim["space"].debug_draw(sim["options"])
        return list(sim["options"].circles)

    def build():
        sim = {"space": pymunk.Space(), "options": Tracer()}
        sim["space"].add(pymunk.Circle(sim["space"].static_body, 2, (3, 5)))
        sim["options"].transform = pymunk.Transform.scaling(7)
        sim["options"].shape_outline_color = (1, 2, 3, 4)
        drawn(sim)
        return sim

    sim, expected = build(), drawn(build())
    snap = save(sim)
    sim["options"].transform, sim["options"].flags = pymunk.Transform.identity(), 0
    sim["options"].shape_outline_color = (5, 6, 7, 8)
    assert drawn(sim) != expected
    if replaced:
        sim["options"] = None
    simsnap.restore(sim, snap)
    assert drawn(sim) == expected


@lends_memory
@both_ways
def test_a_buffer_that_is_written_back_later(save):
    def build():
        space, buffer = settled(), batch.Buffer()
        batch.get_space_bodies(space, batch.BodyFields.POSITION, buffer)
        future(space, 5)
        return {"space": space, "buffer": buffer}

    def rewound(sim):
        batch.set_space_bodies(sim["space"], batch.BodyFields.POSITION, sim["buffer"])
        return future(sim["space"], 5)

    sim, expected = build(), rewound(build())
    snap = save(sim)
    sim["buffer"].set_float_buf(zeros := np.zeros(56))
    assert rewound(sim) != expected
    simsnap.restore(sim, snap)
    assert rewound(sim) == expected and not zeros.any()


@lends_memory
@both_ways
def test_a_buffer_stays_a_view_of_the_users_array(save):
    sim = {"buffer": batch.Buffer(), "array": np.arange(4.0)}
    sim["buffer"].set_float_buf(sim["array"])
    snap = save(sim)
    sim["buffer"].set_float_buf(np.zeros(2))
    sim["array"] = np.ones(9)
    simsnap.restore(sim, snap)
    sim["array"][0] = 7
    assert np.frombuffer(sim["buffer"].float_buf()).tolist() == [7, 1, 2, 3]


@lends_memory
def test_ids_in_a_buffer_follow_their_bodies():
    saved, fresh = ({"space": scenes.pile(9), "buffer": batch.Buffer()} for _ in range(2))
    batch.get_space_bodies(saved["space"], batch.BodyFields.BODY_ID, saved["buffer"])
    simsnap.restore(fresh, save_to_file(saved))
    ids = [body.id for body in (*fresh["space"].bodies, fresh["space"].static_body)]
    assert np.frombuffer(fresh["buffer"].int_buf(), np.uint64).tolist() == ids


@lends_memory
def test_a_copy_has_its_own_numbers_and_ids():
    sim = {"buffer": batch.Buffer(), "array": np.arange(4.0)}
    sim["buffer"].set_float_buf(sim["array"])
    twin = copy_by_transfer(sim)
    sim["array"][0], twin["array"][1] = 7, 9
    assert np.frombuffer(twin["buffer"].float_buf()).tolist() == [0, 9, 2, 3]

    space, buffer = scenes.pile(3), batch.Buffer()
    batch.get_space_bodies(space, batch.BodyFields.BODY_ID, buffer)
    space, buffer = simsnap.copy((space, buffer))
    ids = [body.id for body in (*space.bodies, space.static_body)]
    assert np.frombuffer(buffer.int_buf(), np.uint64).tolist() == ids
