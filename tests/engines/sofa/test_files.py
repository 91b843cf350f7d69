"""Scenes that read or write files while they run."""

import gzip
import math

import simsnap
from simsnap.engines.sofa import records

import pytest

from tests.conformance import run
from tests.engines.sofa.cases import method, through_a_file, variant, with_zeros

pytestmark = pytest.mark.slow

PUSH = '<ConstantForceField name="push"'


def with_component(folder, component):
    return variant(folder, "multistep", (PUSH, component + PUSH), ('order="3"', 'order="1"'))


@pytest.mark.parametrize(
    ("name", "loop", "moment"),
    [("kicks.txt", 0, 7), ("kicks.txt", 1, 42), ("kicks.gz", 1, 19), ("kicks.gz", 0, 20)],
)
def test_a_reader_goes_on_where_it_was(name, loop, moment, tmp_path):
    kicks = "".join(f"T= {0.05 * k}\n  V= 0 0 0  0 {math.sin(k)} 0  {k} 0 1\n" for k in range(6))
    (tmp_path / name).write_bytes((gzip.compress if "gz" in name else bytes)(kicks.encode()))
    case = with_component(tmp_path, f'<ReadState filename="{name}" loop="{loop}"/>')
    scene, other = case.build(), case.build()
    run(case, scene, 0, 1)
    first = records.fetch(scene._run.worker, shown=False)
    run(case, scene, 1, moment - 1)
    snap = through_a_file(scene)
    assert method(snap) == "fields", snap.root.get("replay because")
    expected = run(case, scene, moment, 30)
    simsnap.restore(other, snap)
    fields = records.fetch(other._run.worker, shown=False)
    assert run(case, other, moment, 30) == expected
    pairs = zip(first, fields, strict=True)
    records.send(other._run.worker, [a if a.classname == "ReadState" else b for a, b in pairs])
    assert run(case, other, moment, 30) != expected


EXPORTERS = {
    "VTKExporter": 'filename="{}" edges="1" exportEveryNumberOfSteps="3"',
    "MeshExporter": 'filename="{}_%n" format="vtk" exportEveryNumberOfSteps="3"',
    "WriteState": 'filename="{}.txt" time="0.03" period="0.06"',
}


def written(folder):
    return {each.name: each.read_bytes() for each in folder.glob("out*")}


@pytest.mark.parametrize("kind", EXPORTERS)
def test_an_exporter_goes_on_with_the_same_files(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    case = with_component(tmp_path, f"<{kind} {EXPORTERS[kind].format(tmp_path / 'out')}/>")
    scene = case.build()
    run(case, scene, 0, 11)
    before = written(tmp_path)
    snap = through_a_file(scene)
    assert method(snap) == "fields", snap.root.get("replay because")
    assert written(tmp_path) == before, "the trial wrote files"
    expected = run(case, scene, 11, 10)
    rest = {
        name: each.removeprefix(before.get(name, b"")) for name, each in written(tmp_path).items()
    }
    rest = {name: each for name, each in rest.items() if each}
    assert rest

    def resume(field_to_lose):
        for name in written(tmp_path):
            (tmp_path / name).unlink()
        other = case.build()
        simsnap.restore(other, snap)
        fields = records.fetch(other._run.worker, shown=False)
        records.send(other._run.worker, with_zeros(fields, field_to_lose))
        assert run(case, other, 11, 10) == expected
        return written(tmp_path)

    assert resume(None) == rest
    assert resume("last time" if kind == "WriteState" else "steps counted") != rest


@pytest.mark.parametrize("exporter", [*EXPORTERS, "compressed"])
def test_a_copy_has_its_own_process_and_leaves_the_files_alone(exporter, tmp_path):
    options = EXPORTERS.get(exporter, EXPORTERS["WriteState"].replace(".txt", ".gz"))
    kind = exporter if exporter in EXPORTERS else "WriteState"
    case = with_component(tmp_path, f"<{kind} {options.format(tmp_path / 'out')}/>")
    scene = case.build()
    run(case, scene, 0, 11)
    before, twin = written(tmp_path), simsnap.copy(scene)
    future = run(case, twin, 11, 10)
    assert before and written(tmp_path) == before
    assert twin._run.worker._process.pid != scene._run.worker._process.pid
    assert run(case, scene, 11, 10) == future
