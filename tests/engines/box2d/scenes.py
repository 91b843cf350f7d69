"""Small Box2D simulations, each leaning on state that positions and velocities do not hold."""

import math
import random
from dataclasses import dataclass, field

import Box2D
import numpy as np

DT = 1 / 60


def floor(world):
    return world.CreateStaticBody(shapes=Box2D.b2EdgeShape(vertices=[(-400, 0), (400, 0)]))


def box(world, x, y, half=0.5, **options):
    body = world.CreateDynamicBody(position=(x, y), **options)
    body.CreatePolygonFixture(box=(half, half), density=1, friction=0.4)
    return body


def ball(world, x, y, radius=0.4, **options):
    body = world.CreateDynamicBody(position=(x, y), **options)
    body.CreateCircleFixture(radius=radius, density=2, friction=0.3, restitution=0.3)
    return body


def hills(world, count):
    """A chain. From 22 vertices on, its proxies no longer fit the engine's small blocks."""
    points = [(15 - 30 * i / (count - 1), 0.6 + 0.5 * math.sin(i)) for i in range(count)]
    return world.CreateStaticBody(shapes=Box2D.b2ChainShape(vertices_chain=points))


def observe(world):
    """Every body, joint reaction and contact impulse, in the engine's order."""
    numbers = []
    for body in world.bodies:
        numbers += (*body.position, body.angle, *body.linearVelocity, body.angularVelocity)
        numbers.append(body.awake)
    for joint in world.joints:
        # Until a joint is first solved, Box2D works its reaction out from uninitialized memory.
        if joint.active and joint.bodyB.awake:
            numbers += (*joint.GetReactionForce(60), joint.GetReactionTorque(60))
    for contact in world.contacts:
        numbers += (point.normalImpulse for point in contact.manifold.points)
    return np.array(numbers)


def advance(world):
    world.Step(DT, 8, 3)
    return observe(world)


def moving(world):
    return [body for body in world.bodies if body.type == Box2D.b2_dynamicBody]


def poke(world, t, strength=20):
    rng = random.Random(t)
    rng.choice(moving(world)).ApplyForceToCenter((rng.uniform(-strength, strength), 0), True)


def vandalize(world):
    """Destroys, creates and edits enough to grow every one of the engine's arrays."""
    for joint in reversed(world.joints):
        world.DestroyJoint(joint)
    for body in moving(world)[::2]:
        world.DestroyBody(body)
    hills(world, 30)
    for index in range(100):
        ball(world, 30 + index, 3)
    world.gravity, world.warmStarting, world.contactFilter = (1, -3), False, None


def pyramid(rows=5):
    world = Box2D.b2World()
    floor(world)
    for row in range(rows):
        for column in range(rows - row):
            box(world, 1.1 * column + 0.55 * row, 0.52 + 1.03 * row)
    return world


def step_poked(world, t):
    poke(world, t)
    return advance(world)


def step_with_pending_force(world, t):
    """Leaves a force for the next step, and never clears the old ones."""
    world.autoClearForces = False
    observation = advance(world)
    poke(world, t, 2)
    return observation


def sleepers():
    world = Box2D.b2World()
    floor(world)
    for index in range(8):
        box(world, 3 * index, 0.6 + 0.5 * index)
        box(world, 3 * index, 1.7 + 0.5 * index)
    return world


def step_sleepers(world, t):
    if t % 45 == 20:
        poke(world, t, 200)
    return advance(world)


def joints():
    world = Box2D.b2World()
    ground = floor(world)

    def pair(x):
        return {"bodyA": box(world, x, 4), "bodyB": ball(world, x + 1.5, 4.5)}

    def grounded(x):
        return {"bodyA": ground, "bodyB": box(world, x, 4)}

    motor = {"enableMotor": True, "motorSpeed": 1.0}
    hinge = world.CreateRevoluteJoint(
        **grounded(0), anchor=(0, 4.2), **motor, maxMotorTorque=30,
        enableLimit=True, lowerAngle=-0.4, upperAngle=0.4,
    )  # fmt: skip
    slider = world.CreatePrismaticJoint(
        **grounded(3), anchor=(3, 4), axis=(0.6, 0.8), **motor, maxMotorForce=5,
        enableLimit=True, lowerTranslation=-0.3, upperTranslation=0.3,
    )  # fmt: skip
    world.CreateGearJoint(
        bodyA=hinge.bodyB, bodyB=slider.bodyB, joint1=hinge, joint2=slider, ratio=1.5
    )
    world.CreateDistanceJoint(
        **pair(6), anchorA=(6, 4), anchorB=(7.5, 4.5), frequencyHz=3, dampingRatio=0.1
    )
    world.CreatePulleyJoint(
        **pair(10), anchorA=(10, 4), anchorB=(11.5, 4.5),
        groundAnchorA=(10, 9), groundAnchorB=(11.5, 9), ratio=1.2,
    )  # fmt: skip
    world.CreateMouseJoint(**grounded(14), target=(14.2, 4.1), maxForce=200)
    world.CreateWheelJoint(
        **pair(17), anchor=(18.5, 4.5), axis=(0, 1), **motor, maxMotorTorque=4, frequencyHz=4
    )
    world.CreateWeldJoint(**pair(22), anchor=(23, 4), frequencyHz=5, dampingRatio=0.2)
    world.CreateFrictionJoint(**grounded(26), maxForce=9.5, maxTorque=0.1)
    world.CreateRopeJoint(**grounded(29), localAnchorA=(28, 6), maxLength=2.5)
    world.CreateMotorJoint(**grounded(33), maxForce=50, maxTorque=5)
    return world


def step_joints(world, t):
    rng = random.Random(t)
    for joint in world.joints if t % 30 == 0 else ():
        if hasattr(joint, "motorSpeed"):
            joint.motorSpeed = rng.uniform(-3, 3)
        elif isinstance(joint, Box2D.b2MouseJoint):
            joint.target = (rng.uniform(13, 15), rng.uniform(3, 6))
        elif isinstance(joint, Box2D.b2MotorJoint):
            joint.angularOffset = rng.uniform(-1, 1)
    return step_poked(world, t)


def shooting_range(sub_stepping=False):
    world = pyramid(3)
    world.subStepping = sub_stepping
    world.CreateStaticBody(
        shapes=Box2D.b2ChainShape(vertices_loop=[(-8, -1), (8, -1), (8, 9), (-8, 9)])
    )
    hills(world, 40)
    world.CreateKinematicBody(
        position=(-4, 5), angularVelocity=2, shapes=Box2D.b2PolygonShape(box=(1.5, 0.05))
    )
    for index in range(3):
        ball(world, index - 6, 7, 0.1, bullet=True)
    return world


def step_shooting(world, t):
    rng = random.Random(t)
    if t % 6 == 0:
        shot = rng.choice([body for body in world.bodies if body.bullet] or moving(world))
        shot.linearVelocity = (rng.uniform(-110, 110), rng.uniform(-110, 110))
    return step_poked(world, t)


@dataclass(eq=False)
class Crate:
    number: int
    body: object = None
    hits: int = 0
    touching: list = field(default_factory=list)


class Referee(Box2D.b2ContactListener):
    def __init__(self, game):
        super().__init__()
        self.game = game
        self.impulse = 0.0

    def BeginContact(self, contact):
        for fixture in (contact.fixtureA, contact.fixtureB):
            if isinstance(crate := fixture.body.userData, Crate):
                crate.hits += 1
                self.game.events.append((crate.number, fixture.userData))

    def EndContact(self, contact):
        self.game.partings += 1

    def PreSolve(self, contact, old_manifold):
        if "belt" in (contact.fixtureA.userData, contact.fixtureB.userData):
            contact.tangentSpeed += 0.01

    def PostSolve(self, contact, impulse):
        self.impulse += sum(impulse.normalImpulses)


class Rules(Box2D.b2ContactFilter):
    def __init__(self):
        super().__init__()
        self.asked = 0

    def ShouldCollide(self, first, second):
        self.asked += 1
        return self.asked % 11 != 0


class Undertaker(Box2D.b2DestructionListener):
    def __init__(self):
        super().__init__()
        self.count = 0

    def SayGoodbye(self, part):
        self.count += 1


class Finder(Box2D.b2QueryCallback):
    def __init__(self):
        super().__init__()
        self.found = []

    def ReportFixture(self, fixture):
        self.found.append(fixture)
        return True


class Game:
    """Creates and destroys bodies, and holds every sort of Box2D object between steps."""

    def __init__(self):
        self.crates, self.wrecks, self.events = [], [], []
        self.world = Box2D.b2World(
            contactListener=Referee(self), contactFilter=Rules(), destructionListener=Undertaker()
        )
        self.ground = floor(self.world)
        self.ground.fixtures[0].userData = "belt"
        self.terrain = hills(self.world, 25)
        self.shape = Box2D.b2PolygonShape(box=(0.3, 0.3))
        self.fixture_def = Box2D.b2FixtureDef(shape=self.shape, density=1, userData=["crate"])
        self.body_def = Box2D.b2BodyDef(type=Box2D.b2_dynamicBody, position=(0, 3))
        self.rope_def = Box2D.b2RopeJointDef(maxLength=3)
        self.wind = Box2D.b2Vec2(0, 0)
        self.area = Box2D.b2AABB(lowerBound=(-3, 0), upperBound=(3, 3))
        self.finder = Finder()
        self.ages = {}
        self.partings = self.made = 0
        for _ in range(4):
            self.spawn(random.Random(self.made))

    def spawn(self, rng):
        self.made += 1
        self.shape.box = (0.3 + self.made % 3 / 10, 0.3)
        self.body_def.position = (rng.uniform(-2, 2), 3 + self.made % 4)
        self.body_def.angle += 0.1
        self.fixture_def.friction = (self.fixture_def.friction + 0.13) % 1
        body = self.world.CreateBody(self.body_def)
        body.CreateFixture(self.fixture_def)
        body.userData = Crate(self.made, body)
        body.charge = rng.random()
        if self.made % 3 == 0 and self.crates:
            self.rope_def.bodyA, self.rope_def.bodyB = self.crates[-1], body
            self.world.CreateJoint(self.rope_def).userData = {"rope": self.made}
        self.crates.append(body)
        self.ages[body] = 0
        self.newest_position = body.position

    def wreck(self, body):
        self.crates.remove(body)
        del self.ages[body]
        self.wrecks = [*self.wrecks[-2:], body]
        self.world.DestroyBody(body)

    def change(self, rng):
        crate = rng.choice(self.crates)
        choice = rng.randrange(30)
        if choice < 4 and len(self.crates) < 12:
            self.spawn(rng)
        elif choice < 8 and len(self.crates) > 3:
            self.wreck(rng.choice(self.crates[:-1]))
        elif choice == 8:
            crate.active = not crate.active
        elif choice == 9:
            crate.CreateCircleFixture(radius=0.5, pos=(0.2, 0), isSensor=True, userData="feeler")
        elif choice == 10 and len(crate.fixtures) > 1:
            crate.DestroyFixture(crate.fixtures[-1])
        elif choice == 11:
            crate.fixtures[0].filterData = Box2D.b2Filter(groupIndex=rng.randint(-1, 1))
        elif choice == 12:
            self.world.DestroyBody(self.terrain)
            self.terrain = hills(self.world, rng.choice([5, 21, 22, 40]))
        elif choice == 13:
            self.world.contactListener = Referee(self)

    def step(self, t):
        rng = random.Random(t)
        self.wind += (rng.uniform(-0.3, 0.3), 0)
        for crate in self.crates:
            crate.ApplyForceToCenter(self.wind * crate.charge, True)
            self.ages[crate] += 1
        observation = advance(self.world)
        self.finder.found.clear()
        self.world.QueryAABB(self.finder, self.area)
        report = (
            observation,
            [getattr(fixture.body.userData, "number", 0) for fixture in self.finder.found],
            [(self.ages[crate], crate.userData.hits) for crate in self.crates],
            [(joint.userData, joint.bodyA.userData.number) for joint in self.world.joints],
            (*self.newest_position, self.partings, self.events[-3:]),
            [wreck.charge for wreck in self.wrecks],
            self.world.contactListener.impulse,
            self.world.destructionListener.count,
        )
        del self.events[:-3]
        self.change(rng)
        return report
