"""Native objects that environments commonly hold."""

import datetime
import decimal
import enum
import errno
import functools
import mmap
import operator
import os
import queue
import random
import threading
import time
from xml.etree import ElementTree

import simsnap
from simsnap.formats import dumps, loads

import numpy as np
import pygame
import pytest
from lxml import etree
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from matplotlib.path import Path
from PIL import Image
from scipy.spatial import KDTree, cKDTree
from scipy.spatial.transform import Rotation

from tests.capture.test_in_place import Box

REPLACED = pytest.mark.parametrize("replaced", [False, True])
XML = '<scene gravity="9.8">text<body name="a"><geom size="1"/></body>tail<body name="b"/></scene>'


@REPLACED
@pytest.mark.parametrize("library", [ElementTree, etree])
def test_an_xml_tree(library, replaced, save):
    root = library.fromstring(XML)
    root.append(library.Comment("note"))
    sim = {"root": root, "geom": root[0][0]}
    expected, snap = library.tostring(root), save(sim)
    sim["geom"].set("size", "2")
    root[1].append(sim["geom"])
    root.remove(root[0])
    root.text = root.tag = "other"
    assert library.tostring(root) != expected
    if replaced:
        sim.update(root=None, geom=None)
    simsnap.restore(sim, snap)
    assert library.tostring(sim["root"]) == expected and sim["geom"] is sim["root"][0][0]


class Crash(RuntimeError):
    def __init__(self, step, *, state):
        super().__init__(f"at {step}")
        self.state = state


@REPLACED
def test_stored_exceptions(replaced, save):
    crash = Crash(3, state=[1])
    crash.__cause__ = FileNotFoundError(errno.ENOENT, "missing", "mesh.obj")
    sim = {"error": crash, "done": StopIteration(5)}
    snap = save(sim)
    crash.args, crash.state[0], crash.__cause__ = (), 2, None
    if replaced:
        sim.update(error=None, done=None)
    simsnap.restore(sim, snap)
    assert (str(sim["error"]), sim["error"].state, sim["done"].value) == ("at 3", [1], 5)
    assert str(sim["error"].__cause__) == "[Errno 2] missing: 'mesh.obj'"


@pytest.mark.parametrize("cls", [KDTree, cKDTree])
@pytest.mark.parametrize("options", [{}, {"balanced_tree": False, "leafsize": 2, "boxsize": 1}])
def test_a_kd_tree(cls, options, save):
    def found():
        return sim["tree"].query_ball_point([0.5, 0.5], 0.3, return_sorted=False)

    rng = np.random.default_rng(0)
    sim = {"tree": cls(rng.random((200, 2)), **options)}
    expected, snap = found(), save(sim)
    sim["tree"] = cls(rng.random((200, 2)))
    assert found() != expected
    simsnap.restore(sim, snap)
    assert found() == expected and type(sim["tree"]) is cls


@REPLACED
def test_native_classes_that_pickle(replaced, save):
    sim = {"turn": Rotation.from_rotvec([[0.1, 0.2, 0.3]]), "context": decimal.Context(prec=5)}
    sim["image"] = Image.new("RGB", (3, 2), "red")
    expected, snap = sim["turn"].as_quat().tobytes(), save(sim)
    sim["turn"][0], sim["context"].prec = Rotation.identity(), 9
    sim["image"].putpixel((0, 0), (1, 2, 3))
    if replaced:
        sim.update(dict.fromkeys(sim))
    simsnap.restore(sim, snap)
    assert sim["turn"].as_quat().tobytes() == expected and sim["context"].prec == 5
    assert sim["image"].getpixel((0, 0)) == (255, 0, 0)


def test_a_file_may_not_set_the_state_of_just_any_native_class():
    snap = simsnap.save({"call": operator.methodcaller("upper")})
    sim = {"call": operator.methodcaller("upper")}
    simsnap.restore(sim, loads(dumps(snap)))
    sim["call"] = operator.methodcaller("lower")
    with pytest.raises(simsnap.SnapshotError, match=r"^/call: .*a file may not set"):
        simsnap.restore(sim, loads(dumps(snap)))
    assert sim["call"]("aB") == "ab"
    simsnap.restore(sim, snap)
    assert sim["call"]("aB") == "AB"


def test_a_struct_sequence_keeps_the_fields_that_are_not_items(save):
    sim = {"time": time.gmtime(0), "stat": os.stat(__file__)}
    expected, snap = (sim["time"].tm_zone, sim["stat"].st_mtime_ns), save(sim)
    sim.update(time=None, stat=None)
    simsnap.restore(sim, snap)
    assert (sim["time"].tm_zone, sim["stat"].st_mtime_ns) == expected


@pytest.mark.slow
@REPLACED
@pytest.mark.parametrize("format_", [(0, 32), (pygame.SRCALPHA, 32), (0, 24), (0, 8)])
def test_surfaces_and_masks(format_, replaced, save):
    def picture():
        target = pygame.Surface((5, 3))
        target.fill("blue")
        target.blit(sim["canvas"], (0, 0))
        return target.get_buffer().raw, sim["canvas"].get_clip(), sim["mask"].count()

    canvas = pygame.Surface((5, 3), *format_)
    sim = {"canvas": canvas, "corner": canvas.subsurface(1, 1, 2, 2), "mask": pygame.Mask((70, 2))}
    canvas.fill((200, 30, 0, 128), (0, 0, 3, 3))
    canvas.set_alpha(100)
    sim["mask"].set_at((69, 1))
    expected, snap = picture(), save(sim)
    canvas.fill("white")
    canvas.set_alpha(255)
    canvas.set_colorkey("black")
    canvas.set_clip((0, 0, 1, 1))
    sim["mask"].fill()
    assert picture() != expected
    if replaced:
        sim.update(dict.fromkeys(sim))
    simsnap.restore(sim, snap)
    assert picture() == expected and sim["corner"].get_parent() is sim["canvas"]


def test_a_window_gets_its_pixels_back_and_is_never_closed(save, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    sim = Box(screen=None)
    before = save(sim)
    sim.screen = window = pygame.display.set_mode((4, 4))
    try:
        window.fill("red")
        snap = save(sim)
        window.fill("blue")
        simsnap.restore(sim, snap)
        simsnap.restore(sim, before)
        assert sim.screen is window and window.get_at((0, 0)) == pygame.Color("red")
        twin = simsnap.copy(sim)
        window.fill("blue")
        simsnap.restore(twin, save(sim))
        assert twin.screen is not window and twin.screen.get_at((0, 0)) == pygame.Color("blue")
    finally:
        pygame.display.quit()


class Terrain:
    def __init__(self, **options):
        self.rng = random.Random(1)
        self.height = functools.lru_cache(**options)(self.draw)

    def draw(self, x, y=0):
        return self.rng.random()

    def walk(self, start):
        return [self.height(x % 5) + self.height(1.0, y=x % 2) for x in range(start, start + 9)]


class CachedTerrain(Terrain):
    def __init__(self, **options):
        self.rng = random.Random(1)

    @functools.cache  # noqa: B019
    def height(self, x, y=0):
        return self.rng.random()


@pytest.mark.slow
@pytest.mark.parametrize("cls", [Terrain, CachedTerrain])
@pytest.mark.parametrize("options", [{"maxsize": None}, {"maxsize": 4, "typed": True}])
@pytest.mark.parametrize("target", ["same", "fresh", "none"])
def test_a_cache_decides_what_is_drawn(cls, options, target, save):
    sim, bystander = Box(terrain=cls(**options)), cls(**options)
    sim.terrain.height(3), sim.terrain.height(1.0, y=1), sim.terrain.height(2)
    snap, expected, theirs = save(sim), sim.terrain.walk(0), bystander.height(7)
    sim = {"same": sim, "fresh": Box(terrain=cls(**options)), "none": Box(terrain=None)}[target]
    simsnap.restore(sim, snap)
    assert sim.terrain.walk(0) == expected and bystander.height(7) == theirs


def table():
    return np.zeros(3, [("x", "f8"), ("v", "f8", 2)])


@REPLACED
@pytest.mark.parametrize("cls", [np.ndarray, np.recarray])
def test_a_row_of_a_structured_array_is_a_view(cls, replaced, save):
    sim = {"all": table().view(cls), "alone": table()[0], "copy": table()[0].copy()}
    sim["row"] = sim["all"][1]
    snap = save(sim)
    for row in ("row", "alone", "copy"):
        sim[row]["x"] = 5
    if replaced:
        sim.update(dict.fromkeys(sim))
    simsnap.restore(sim, snap)
    assert [sim[row]["x"] for row in ("row", "alone", "copy")] == [0, 0, 0]
    sim["row"]["x"] = sim["copy"]["x"] = 7
    assert sim["all"]["x"].tolist() == [0, 7, 0] and type(sim["row"]) is type(sim["all"][0])


@pytest.mark.parametrize("save", ["memory", "file"], indirect=True)
def test_a_file_that_is_read_is_rewound_and_one_that_is_written_is_not(save, tmp_path):
    (tmp_path / "wind").write_text("1\n2\n3\n")
    with open(tmp_path / "wind") as wind, open(tmp_path / "log", "w") as log:
        sim = {"wind": wind, "log": log, "map": mmap.mmap(-1, 4)}
        wind.readline()
        snap = save(sim)
        log.write(wind.readline())
        sim["map"].write(b"ab")
        simsnap.restore(sim, snap)
        assert (wind.readline(), log.tell(), sim["map"].read()) == ("2\n", 2, bytes(4))
        next(wind)
        with pytest.raises(simsnap.SnapshotError, match=r"^/wind: the position .* cannot be told"):
            simsnap.save(sim)
    with pytest.raises(simsnap.SnapshotError, match=r"^/wind: .*(closed since|may not create)"):
        simsnap.restore(sim, snap)


@REPLACED
def test_events_thread_locals_and_queues(replaced, save):
    sim = Box(parts=Box(done=threading.Event(), local=threading.local(), jobs=queue.Queue()))
    sim.parts.local.count = 1
    sim.parts.jobs.put(1)
    snap = save(sim)
    sim.parts.done.set()
    sim.parts.local.count = sim.parts.jobs.get() + 1
    if replaced:
        sim.parts = None
    simsnap.restore(sim, snap)
    assert (sim.parts.done.is_set(), sim.parts.local.count) == (False, 1)
    sim.parts.jobs.put(2)
    assert [sim.parts.jobs.get(), sim.parts.jobs.get()] == [1, 2]


def test_the_variables_of_a_class_that_the_simulation_holds(save):
    class Settings:
        level, gains = 1, [0.5]

    sim = {"settings": Settings}
    snap = save(sim)
    Settings.level, Settings.gains[0], Settings.extra = 2, 0.9, 1
    simsnap.restore(sim, snap)
    assert (Settings.level, Settings.gains, hasattr(Settings, "extra")) == (1, [0.5], False)


class Team(enum.Enum):
    RED, BLUE = [1], [2]

    def __init__(self, _):
        self.score = 0


def test_the_attributes_of_an_enumeration_s_members(save):
    sim = {"turn": Team.RED}
    snap = save(sim)
    Team.RED.score, Team.RED.value[0], Team.BLUE.score, sim["turn"] = 1, 9, 5, Team.BLUE
    simsnap.restore(sim, snap)
    assert sim["turn"] is Team.RED and (Team.RED.score, Team.RED.value) == (0, [1])
    assert (Team.BLUE.score, Team.BLUE.value) == (5, [2])


@REPLACED
def test_matplotlib_s_geometry_is_state_and_its_figures_are_not(replaced, save):
    sim = Box(disc=Circle((0, 0), 1), fence=Path([(0, 0), (2, 0), (0, 2)]), figure=Figure())
    sim.drawn = sim.figure.add_subplot().add_patch(Circle((0, 0), 1))
    snap = save(sim)
    sim.disc.center = sim.drawn.center = (5, 5)
    sim.fence.vertices += 5
    if replaced:
        sim.disc, sim.fence = Circle((7, 7), 2), None
    simsnap.restore(sim, snap)
    assert sim.disc.contains_point((0.5, 0.5)) and sim.fence.contains_point((0.5, 0.5))
    assert sim.drawn.center == (5, 5)
    assert {"/.figure", "/.drawn"} <= simsnap.save(sim).left_alone.keys()


def test_a_time_keeps_its_zone(save):
    zone = datetime.timezone(datetime.timedelta(hours=1), "local")
    sim = {"start": datetime.datetime(2020, 1, 1, tzinfo=zone)}
    snap = save(sim)
    sim["start"] = None
    simsnap.restore(sim, snap)
    assert sim["start"].strftime("%F %Z %z") == "2020-01-01 local +0100"
