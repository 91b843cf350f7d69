"""A file without assets keeps their hashes, and a restore takes them from the simulation."""

import json

import simsnap
from simsnap.cli import main
from simsnap.model.assets import LEFT_OUT, Asset
from simsnap.model.errors import MismatchError
from simsnap.model.tree import Component, Datum

import numpy as np
import pytest


class Terrain:
    def __init__(self, seed=0):
        random = np.random.default_rng(seed)
        self.model = random.random((5000, 3)), random.bytes(50_000), "é<body/>" * 5000, b"small"
        self.time = 0.0


class TerrainAdapter(simsnap.Adapter):
    hidden = None
    NAMES = ("mesh", "rom", "text", "note")

    def save(self, obj):
        return (obj.model, obj.time), None

    def restore(self, obj, state):
        obj.model, obj.time = state

    def describe(self, obj, state, writer):
        model = Component("model", "Model", internal=tuple(map(Asset.of, self.NAMES, state[0])))
        return Component("", "Terrain", (Datum.of("time", state[1]),), components=(model,))

    def load(self, obj, cls, node, loader):
        obj.model = tuple(map(node.components[0].get, self.NAMES))
        obj.time = node.get("time")
        return obj


simsnap.register(Terrain, TerrainAdapter())


@pytest.fixture
def snap(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    terrain = Terrain()
    terrain.time = 2.5
    return simsnap.save({"terrain": terrain, "mine": np.arange(300.0)})


def build(seed=0):
    return {"terrain": Terrain(seed), "mine": np.zeros(300)}


@pytest.mark.parametrize("name", ["a.simsnap", "a.json"])
def test_it_is_small_and_restores_whole(snap, tmp_path, name):
    snap.write(name, assets=False)
    assert (tmp_path / name).stat().st_size < 6000
    lean, sim = simsnap.read(name), build()
    assert lean["/terrain/model.rom"][1] == 50_000
    assert lean["/terrain/model.note"] == b"small"
    simsnap.restore(sim, lean)
    assert simsnap.diff(simsnap.save(sim), snap) == []


def test_another_build_is_refused_by_name(snap):
    snap.write("lean", assets=False)
    sim = build()
    sim["terrain"].model[0][7, 1] += 1
    before = simsnap.save(sim)
    for force in (False, True):
        with pytest.raises(MismatchError, match=r"^/terrain/model\.mesh: .*assets=False"):
            simsnap.restore(sim, simsnap.read("lean"), force=force)
    assert simsnap.diff(simsnap.save(sim), before) == []


def test_diff_takes_an_asset_for_its_hash(snap):
    snap.write("lean", assets=False)
    snap.write("whole")
    assert main(["diff", "lean", "whole"]) == 0
    found = simsnap.diff(simsnap.read("lean"), simsnap.save(build(1)), include=["/terrain/model"])
    assert [each.path for each in found] == ["/terrain/model.mesh", "/terrain/model.rom"]


@pytest.mark.parametrize("name", ["whole.simsnap", "whole.json"])
def test_a_whole_file_keeps_the_marks_for_convert(snap, name, capsys):
    snap.write(name)
    assert main(["convert", name, "lean.simsnap", "--no-assets"]) == 0
    assert main(["convert", "lean.simsnap", "lean.json", "--no-assets"]) == 0
    capsys.readouterr()
    assert main(["show", "lean.json", "/terrain/model", "--json"]) == 0
    shown = json.loads(capsys.readouterr().out)["tree"]["internal"]
    assert [each["type"] for each in shown] == [LEFT_OUT] * 3 + ["bytes"]
    sim = build()
    simsnap.restore(sim, simsnap.read("lean.json"))
    assert simsnap.diff(simsnap.save(sim), snap) == []
