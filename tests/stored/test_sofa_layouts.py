"""SOFA's layouts, by each way of restoring. Never write one of these files again."""

from pathlib import Path

import simsnap
from simsnap.targets.sofa.target import step

import pytest

from tests.conformance import as_bytes
from tests.engines.sofa.cases import FOLDER, load, method

pytestmark = pytest.mark.slow

FILES = {
    "sofa-1-contacts": ("penalty", 1, "fields"),
    "sofa-1-replayed": ("assembled_contacts", 1, "replay"),
    "sofa-2": ("stale_preconditioner", 2, "fields"),
    "sofa-2-resumed": ("fem", 2, "replay"),
    "sofa-3": ("removal", 3, "fields"),
}


def future(scene):
    return [as_bytes(step(scene, t)) for t in range(10)]


@pytest.mark.parametrize("name", FILES)
def test_it_goes_on_as_a_run_that_was_never_saved(name):
    source, layout, way = FILES[name]
    stored = simsnap.read(Path(__file__).parent / f"{name}.simsnap")
    assert (stored["/.layout"], method(stored)) == (layout, way)
    scene, never_saved = load(source), load(source)
    never_saved.step(25)
    if name == "sofa-2-resumed":
        never_saved.set("/beam/solver.iterations", 4)
    never_saved.step(5)
    expected = future(never_saved)
    assert future(scene) != expected
    simsnap.restore(scene, stored)
    assert future(scene) == expected
    simsnap.restore(scene, stored)
    simsnap.restore(never_saved, simsnap.save(scene))
    assert future(never_saved) == expected


def test_a_scene_in_latin_1_restores_from_a_file_that_spelled_its_bytes_as_escapes(tmp_path):
    source = (FOLDER / "fem.scn").read_text().replace('name="fem"', 'name="él"')
    (tmp_path / "fem.scn").write_text(source, encoding="latin-1")
    scene, never_saved = (simsnap.sofa.load(tmp_path / "fem.scn") for _ in range(2))
    never_saved.step(5)
    stored, now = (
        simsnap.read(Path(__file__).parent / "sofa-2-latin-1.simsnap"),
        simsnap.save(never_saved),
    )
    assert (stored["/beam/\\xe9l.name"], now["/beam/\udce9l.name"]) == (b"\xe9l", "\udce9l")
    now.write(tmp_path / "now.json")
    expected = future(never_saved)
    for snap in (stored, simsnap.read(tmp_path / "now.json")):
        simsnap.restore(scene, snap)
        assert future(scene) == expected
