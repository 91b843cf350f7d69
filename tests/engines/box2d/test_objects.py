"""The Box2D objects that users hold besides the world."""

from dataclasses import replace

import simsnap
from simsnap.engines.box2d.layout.values import DEFINITIONS, PLAIN
from simsnap.formats import dumps, loads

import Box2D
import pytest

from tests.engines.box2d import scenes


def rewound(build, prepare, change):
    """The prepared simulation restored in place after `change`, in two fresh ones, and a copy."""
    sim, fresh, from_file = build(), build(), build()
    prepare(sim)
    snap, twin = simsnap.save(sim), simsnap.copy(sim)
    change(sim)
    assert simsnap.diff(snap, simsnap.save(sim))
    simsnap.restore(fresh, snap)
    simsnap.restore(from_file, loads(dumps(snap)))
    simsnap.restore(sim, snap)
    return sim, fresh, from_file, twin


def with_world():
    return {"world": scenes.joints()}


def numbers_of(value, names):
    return [
        list(each) if hasattr(each, "x") else each for each in (getattr(value, n) for n in names)
    ]


def settable(layout):
    """The layout's fields that the binding has as numbers or vectors, with a value for each."""
    blank = getattr(Box2D, layout.classname)()
    for count, name in enumerate(layout.data, 1):
        present = getattr(blank, name, None)
        if isinstance(present, Box2D.b2Vec2 | Box2D.b2Vec3):
            yield name, tuple(count + index / 4 for index in range(len(present)))
        elif isinstance(present, bool):
            yield name, not present
        elif isinstance(present, int | float):
            yield name, 2 if name == "type" else count


@pytest.mark.slow
@pytest.mark.parametrize("layout", [*PLAIN, *DEFINITIONS], ids=lambda layout: layout.classname)
def test_values_and_definitions(layout):
    cls = getattr(Box2D, layout.classname)
    values = dict(settable(layout)) or {"position": (1, 2), "angle": 0.5}
    sim, blank = {"value": cls()}, cls()
    value = sim["value"]
    for name, number in values.items():
        setattr(value, name, number)
    expected, snap = numbers_of(value, values), simsnap.save(sim)
    for name in values:
        setattr(value, name, getattr(blank, name))
    assert numbers_of(value, values) != expected

    others = [{"value": cls()}, {"value": None}]
    for each, source in zip((sim, *others), (snap, snap, loads(dumps(snap))), strict=True):
        simsnap.restore(each, source)
        assert numbers_of(each["value"], values) == expected
    assert sim["value"] is value
    for name in values.keys() & layout.data.keys() - {"type"}:
        assert snap[f"/value.{name}"] == pytest.approx(values[name], abs=0)


def test_loose_shapes():
    def prepare(sim):
        sim["chain"] = Box2D.b2ChainShape(vertices_loop=[(0, 0), (1, 0), (0, 1)])
        sim["empty"] = Box2D.b2ChainShape()
        sim["circle"] = Box2D.b2CircleShape(radius=2)
        sim["shared"] = Box2D.b2FixtureDef(shape=sim["circle"])
        sim["own"] = Box2D.b2FixtureDef(shape=Box2D.b2EdgeShape(vertices=[(0, 0), (5, 0)]))

    def change(sim):
        sim["empty"].vertices_chain = [(0, 0), (9, 9)]
        sim["circle"].radius = 3
        sim["own"].shape.vertices = [(1, 1), (2, 2)]
        sim["shared"].shape = sim["chain"]

    for sim in rewound(with_world, prepare, change):
        assert sim["chain"].vertices == [(0, 0), (1, 0), (0, 1), (0, 0)]
        assert sim["empty"].vertexCount == 0
        assert sim["shared"].shape == sim["circle"] and sim["circle"].radius == 2
        assert sim["own"].shape.vertices == [(0, 0), (5, 0)]


def test_views_and_handles_point_into_the_restored_world():
    def prepare(sim):
        world = sim["world"]
        for t in range(80):
            scenes.step_joints(world, t)
        body = world.bodies[2]
        fixture = body.fixtures[0]
        sim.update(
            velocity=body.linearVelocity,
            transform=body.transform,
            filter=fixture.filterData,
            shape=fixture.shape,
            edge=body.joints[0],
            contact=world.contacts[0],
            manifold=world.contacts[0].manifold,
            manager=world.contactManager,
            alias=body.world,
            definition=Box2D.b2GearJointDef(bodyA=body, joint1=world.joints[0], userData="gear"),
        )

    for sim in rewound(with_world, prepare, lambda sim: scenes.vandalize(sim["world"])):
        world = sim["world"]
        body = world.bodies[2]
        body.linearVelocity, body.position = (4, 5), (6, 7)
        body.fixtures[0].filterData = Box2D.b2Filter(groupIndex=-3)
        assert (*sim["velocity"], *sim["transform"].position) == (4, 5, 6, 7)
        assert sim["filter"].groupIndex == -3
        assert sim["shape"] == body.fixtures[0].shape
        assert sim["edge"].joint == body.joints[0].joint
        assert hash(sim["contact"]) == hash(world.contacts[0])
        assert hash(sim["manifold"]) == hash(world.contacts[0].manifold)
        assert sim["manager"].contactCount == world.contactCount
        assert sim["alias"].bodies == world.bodies
        definition = sim["definition"]
        assert (definition.bodyA, definition.joint1) == (body, world.joints[0])
        assert (definition.bodyB, definition.userData) == (None, "gear")


def test_attributes_on_proxies_and_proxies_as_keys():
    def prepare(sim):
        first, second = sim["world"].bodies[4:6]
        first.target, first.destroyed, second.layout = second, True, 7
        sim.update(first=first, scores={first: 1, second: 2}, team={first, second})

    def change(sim):
        del sim["first"].target
        sim["team"].clear()

    for sim in rewound(with_world, prepare, change):
        first, second = sim["world"].bodies[4:6]
        assert (sim["first"], sim["first"].target) == (first, second)
        assert (sim["first"].destroyed, sim["first"].target.layout) == (True, 7)
        assert (sim["scores"][second], second in sim["team"]) == (2, True)


def test_proxies_of_destroyed_bodies():
    def prepare(sim):
        body = scenes.ball(sim["world"], 50, 60)
        body.name = "lost"
        sim.update(lost={body}, where=body.position)
        sim["world"].DestroyBody(body)

    for sim in rewound(with_world, prepare, lambda sim: scenes.vandalize(sim["world"])):
        [body] = sim["lost"]
        assert body.name == "lost" and body not in sim["world"].bodies
        assert tuple(sim["where"]) == (50, 60)
    with pytest.raises(simsnap.SnapshotError, match="no longer exists"):
        body.angle  # noqa: B018
    assert simsnap.save(sim)["/where.x"] == 50


@pytest.mark.parametrize("carry", [lambda snap: snap, lambda snap: loads(dumps(snap))])
def test_proxies_outside_the_simulation_survive_a_restore_from_elsewhere(carry):
    saved, fresh = scenes.joints(), scenes.joints()
    saved.DestroyBody(saved.bodies[3])
    for t in range(30):
        scenes.step_joints(saved, t)
    destroyed, last, joint = fresh.bodies[3], fresh.bodies[-1], fresh.joints[-1]
    fixture = last.fixtures[0]
    simsnap.restore(fresh, carry(simsnap.save(saved)))
    assert last.position == saved.bodies[-1].position
    assert joint.bodyB == fixture.body == last
    with pytest.raises(simsnap.SnapshotError, match="no longer exists"):
        destroyed.angle  # noqa: B018


class Everything(Box2D.b2ContactListener, Box2D.b2DestructionListener):
    def __init__(self):
        Box2D.b2ContactListener.__init__(self)
        Box2D.b2DestructionListener.__init__(self)
        self.heard = set()

    def BeginContact(self, contact):
        self.heard.add("contact")

    def SayGoodbye(self, part):
        self.heard.add("goodbye")


def test_callbacks_come_and_go():
    def prepare(world):
        world.contactListener = world.destructionListener = Everything()

    def change(world):
        world.contactListener, world.contactFilter = None, scenes.Rules()

    for world in rewound(scenes.pyramid, prepare, change):
        assert world.contactFilter is None
        world.bodies[1].fixtures[0].filterData = Box2D.b2Filter(maskBits=0)
        for _ in range(60):
            scenes.advance(world)
        assert world.bodies[1].position.y < 0  # The default filter is back, and not none at all.
        world.DestroyBody(world.bodies[1])
        assert world.contactListener.heard == {"contact", "goodbye"}


def test_a_listener_of_the_wrong_class_is_refused():
    def build():
        return Box2D.b2World(contactFilter=scenes.Rules())

    snap, world = simsnap.save(build()), build()
    parts = [
        replace(each, name="contactListener") if each.name == "contactFilter" else each
        for each in (*snap.root.components, *snap.root.children)
    ]
    count = len(snap.root.components)
    root = replace(snap.root, components=tuple(parts[:count]), children=tuple(parts[count:]))
    with pytest.raises(simsnap.SnapshotError, match="contactListener is not a b2ContactListener"):
        simsnap.restore(world, simsnap.Snapshot(root, snap.origin))
    assert world.contactListener is None and isinstance(world.contactFilter, scenes.Rules)


def test_a_renderer_is_left_alone():
    sim = {"world": scenes.pyramid(), "draw": type("Pen", (Box2D.b2Draw,), {})()}
    snap = simsnap.save(sim)
    sim["world"].renderer = sim["draw"]
    simsnap.restore(sim, snap)
    assert sim["world"].renderer is sim["draw"]
    assert list(snap.left_alone) == ["/.draw"]


class Camera(Box2D.b2DrawExtended):
    def __init__(self):
        super().__init__(zoom=2, flags={"drawShapes": True})
        self.frames = 0

    def look(self):
        self.frames += 1
        return self.frames, self.to_screen((3, 4)), self.flags


def test_a_renderer_with_state_of_its_own_is_captured():
    def prepare(sim):
        camera = sim["camera"]
        camera.look()
        camera.zoom, camera.offset, camera.flags = 5, (1, 2), {"drawJoints": True}

    def change(sim):
        sim["camera"].zoom, sim["camera"].flipX, sim["camera"].flags = 9, True, {}

    control = {"camera": Camera()}
    prepare(control)
    expected = control["camera"].look()
    assert expected != Camera().look()
    for sim in rewound(lambda: {"camera": Camera()}, prepare, change):
        assert sim["camera"].look() == expected


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda world: Box2D.b2TOIInput(), "b2TOIInput cannot be captured"),
        (lambda world: Box2D.b2Manifold(), "b2Manifold cannot be captured"),
        (lambda world: Box2D.b2AABB().lowerBound, "view into another Box2D value"),
        (lambda world: world.bodies[1], "b2World that is not in the simulation"),
        (lambda world: world.bodies[1].position, "b2World that is not in the simulation"),
    ],
)
def test_refused_by_name(make, cause):
    world = scenes.pyramid()
    with pytest.raises(simsnap.SnapshotError, match=f"/thing: .*{cause}"):
        simsnap.save({"thing": make(world)})


def test_a_listener_set_behind_the_worlds_back_is_refused():
    world, listener = scenes.pyramid(), Everything()
    simsnap.save(world)
    world.contactManager.contactListener = listener
    with pytest.raises(simsnap.SnapshotError, match=r"assign it to world\.contactListener"):
        simsnap.save(world)


def test_a_gear_that_outlived_its_joint_has_no_tree():
    world = scenes.joints()
    world.DestroyJoint(world.joints[0])
    with pytest.raises(simsnap.SnapshotError, match="gear joint joints/1 has outlived"):
        simsnap.save(world).root  # noqa: B018
