"""The scenes in `scenes/`, each pushed by a force that depends on the step."""

import dataclasses
import functools
import math
from pathlib import Path

import simsnap
from simsnap.formats import dumps, loads
from simsnap.model.tree import Datum
from simsnap.targets.sofa import target
from simsnap.targets.sofa.baseline import AS_TEXT

from tests.conformance import Scene

FOLDER = Path(__file__).parent / "scenes"


def load(name):
    return simsnap.sofa.load(FOLDER / f"{name}.scn")


def variant(folder, name, *changes):
    """A case whose scene is a copy in `folder`, with each (old, new) replaced."""
    text = (FOLDER / f"{name}.scn").read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    path = folder / f"{name}.scn"
    path.write_text(text)
    return dataclasses.replace(DIRECT[name], build=functools.partial(simsnap.sofa.load, path))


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
        case("stale_preconditioner", "beam", 8),
        case("warped_preconditioner", "beam", 8),
        case("constant_pattern", "beam", 8),
        case("multistep", "rope", 4),
        case("assembled_contacts", "block", 13),
    ]
}
REPLAYED = case("dense_preconditioner", "beam", 8)


def through_a_file(scene):
    return loads(dumps(simsnap.save(scene)))


def with_internal(snap, **values):
    values = {name.replace("_", " "): value for name, value in values.items()}
    internal = [
        Datum(each.name, each.type, values.get(each.name, each.value))
        for each in snap.root.internal
    ]
    return simsnap.Snapshot(dataclasses.replace(snap.root, internal=tuple(internal)), snap.origin)


def with_zeros(fields, name):
    """The fields as they would be without the hook that keeps `name`."""

    def zeroed(field):
        return field._replace(value=field.value._replace(content=bytes(len(field.value.content))))

    return [
        record._replace(internal=[zeroed(f) if f.name == name else f for f in record.internal])
        for record in fields
    ]


def method(snap):
    (engine,) = snap.origin.engines
    return engine.method
