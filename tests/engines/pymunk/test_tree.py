import simsnap

import pymunk
import pytest

from tests.engines.pymunk import scenes
from tests.engines.pymunk.any_version import number
from tests.engines.pymunk.helpers import future, settled


def test_bodies_shapes_and_constraints_read_as_they_were_at_the_save():
    sim = scenes.machine()
    space = sim["space"]
    future(space, 30)
    body = list(space.bodies)[1]
    (circle,) = body.shapes
    expected = {
        "/space.gravity": (0, -400),
        "/space/body 5.position": body.position,
        "/space/body 5.velocity": body.velocity,
        "/space/body 5.body_type": "dynamic",
        "/space/body 5.shape 0": "/space/shape 5",
        "/space/static_body.body_type": "static",
        "/space/shape 5.shape": "circle",
        "/space/shape 5.size": (10,),
        "/space/shape 5.position": body.local_to_world(circle.offset),
        "/space/shape 5.friction": 0.7,
        "/hand.body_type": "kinematic",
        "/motor.rate": 2,
        "/motor.b": "/space/static_body",
        "/pin.distance": sim["pin"].distance,
    }
    snap = simsnap.save(sim)
    scenes.dismantle(sim)
    future(space, 30)
    assert {path: snap[path] for path in expected} == expected
    box = next(shape for shape in space.shapes if isinstance(shape, pymunk.Poly))
    assert snap["/space/shape 4.vertices"].tolist() == [list(v) for v in box.get_vertices()]


def test_contacts_are_those_that_pymunk_reports():
    space, reported = settled(scenes.sleepers, 35), set()

    def note(arbiter):
        pair = sorted(number(shape) for shape in arbiter.shapes)
        for point in arbiter.contact_point_set.points:
            reported.update([(*pair, *point.point_a), (*pair, *point.point_b)])

    for body in space.bodies:
        body.each_arbiter(note)
    snap = simsnap.save(space)
    rows = zip(snap["/contacts.shapes"].tolist(), snap["/contacts.position"].tolist(), strict=True)
    listed = {(*sorted(pair), *point) for pair, point in rows}
    assert len(listed) > 20 and listed <= reported and 2 * len(listed) == len(reported)
    sleeping = [snap[f"/{name}.is_sleeping"] for name in snap["/.member_names"][:-1]]
    assert sleeping == [body.is_sleeping for body in space.bodies] and any(sleeping)


def test_a_space_is_excluded_together_with_its_bodies():
    space = scenes.pile(1)
    snap = simsnap.save({"space": space, "bodies": list(space.bodies)}, exclude=["/space"])
    with pytest.raises(simsnap.SnapshotError, match="excluded together"):
        snap["/bodies"]
