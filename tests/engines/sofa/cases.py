"""The scenes in `scenes/`, each pushed by a force that depends on the step."""

import functools
import math
from pathlib import Path

import simsnap
from simsnap.engines.sofa import target
from simsnap.engines.sofa.baseline import AS_TEXT

from tests.conformance import Scene

FOLDER = Path(__file__).parent / "scenes"


def load(name):
    return simsnap.sofa.load(FOLDER / f"{name}.scn")


def pushed(node, strength, rigid, scene, t):
    force = [math.sin(0.21 * t), 1.2 * math.sin(0.13 * t), math.cos(0.08 * t)] + [0, 0, 0] * rigid
    scene.set(f"/{node}/push.totalForce", [strength * each for each in force])
    return target.step(scene, t)


def case(name, node, strength, rigid=False, **options):
    step = functools.partial(pushed, node, strength, rigid)
    return Scene(name, functools.partial(load, name), step, **options)


def cut_more(scene):
    scene.set("/block/cutter.timeToRemove", 0)
    scene.set("/block/cutter.interval", 0)
    scene.set("/block/cutter.tetrahedraToRemove", [0])
    scene.step()


DIRECT = {
    each.name: each
    for each in [
        case("fem", "beam", 5, inexact=AS_TEXT),
        case("friction", "block", 13, rigid=True),
        case("penalty", "pushed", 6),
        case("joint", "lower", 4, inexact=AS_TEXT),
        case("mapping", "rope", 3),
        case("removal", "block", 3, disturb=cut_more),
    ]
}
REPLAYED = case("stale_preconditioner", "beam", 8)


def method(snap):
    (engine,) = snap.origin.engines
    return engine.method
