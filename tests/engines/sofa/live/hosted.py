"""A scene that the bridge loads into this process, in the place of SofaPython3's root."""

import functools
import math
from pathlib import Path

import simsnap
from simsnap.engines.sofa import records, wire
from simsnap.engines.sofa.build import bridge
from simsnap.engines.sofa.live import native_method
from simsnap.engines.sofa.live.library import Library, Top
from simsnap.engines.sofa.live.state import HeldState, structure_of
from simsnap.formats import dumps, loads

from tests.engines.sofa.cases import FOLDER

_PUSHED = {
    "fem": "beam",
    "friction": "block",
    "penalty": "pushed",
    "joint": "lower",
    "removal": "block",
    "multistep": "rope",
    "assembled_contacts": "block",
    "constant_pattern": "beam",
    "dense_preconditioner": "beam",
    "stale_preconditioner": "beam",
    "sheet": "sheet",
    "summed": "beam",
    "mapping": "rope",
}
_OWN_SCENES = Path(__file__).with_name("scenes")


@functools.cache
def _library():
    return Library(bridge())


class Root:
    def __init__(self, name, path=None, search_paths=()):
        plugins = bridge().install.plugin_folders[0]
        folder = _OWN_SCENES if (_OWN_SCENES / f"{name}.scn").exists() else FOLDER
        arguments = map(str, (path or folder / f"{name}.scn", plugins, *search_paths))
        self.top = Top(_library(), _library().number("load", *arguments))
        self.name, self.steps = name, 0

    def addresses(self):
        """Every object's, by path."""
        live = structure_of(self.top)
        parents = {
            below: at
            for at, place in enumerate(live.places)
            for below in place.components + place.children
        }
        paths = records.paths_of([(parents.get(at, -1), n) for at, n in enumerate(live.names)])
        return dict(zip(paths, live.addresses, strict=True))

    def set(self, path, text):
        owner, _, data = path.rpartition(".")
        self.top.call("read", self.addresses()[owner], data, text)

    def reinit(self, path):
        self.top.call("reinit", self.addresses()[path])

    def add(self, node, kind, **data):
        self.top.call("add", self.addresses()[node], kind, *(x for e in data.items() for x in e))

    def remove(self, path):
        live, gone = structure_of(self.top), self.addresses()[path]
        place = next(
            (address, place)
            for address, place in zip(live.addresses, live.places, strict=True)
            if live.addresses.index(gone) in place.components + place.children
        )
        lists = (place[1].components, place[1].children)
        kept = ([live.addresses[at] for at in each if live.addresses[at] != gone] for each in lists)
        self.top.call("arrange", place[0], *map(wire.pack, kept))

    def run(self, steps):
        """Push and step. Gives the positions and velocities after every fifth step."""
        push, motion = self.addresses()[f"/{_PUSHED[self.name]}/push"], []
        is_rigid = self.name == "friction"
        for _ in range(steps):
            self.steps += 1
            force = [8 * math.sin(rate * self.steps) for rate in (0.21, 0.13, 0.08)]
            self.top.call(
                "read", push, "totalForce", " ".join(map(str, force + [0] * 3 * is_rigid))
            )
            self.top.call("step")
            if self.steps % 5 == 0:
                motion.append(self._motion())
        return motion

    def _motion(self):
        return [
            field.value.content
            for record in records.fetch(self.top, shown=False)
            for field in record.data
            if record.classname == "MechanicalObject" and field.name in ("position", "velocity")
        ]


class _Adapter(simsnap.Adapter):
    """As the adapter for SofaPython3's root, without the wrappers."""

    hidden = frozenset({"top"})
    fallible = True

    def save(self, obj):
        return HeldState(obj.top), None

    def ready(self, obj, state):
        native_method.ready(state)

    def restore(self, obj, state):
        native_method.restore(state)

    def describe(self, obj, state, writer):
        return native_method.describe(state)

    def check(self, obj, node):
        native_method.check(node)

    def load(self, obj, cls, node, loader):
        native_method.load(obj.top, node)
        return obj


simsnap.register(Root, _Adapter)


def by(route, snap):
    return loads(dumps(snap)) if route == "file" else snap
