"""A scene's process asks for no more address space than it uses."""

import resource
from pathlib import Path

import simsnap

import numpy as np
import pytest

from tests.conformance import diverges_at, run, started
from tests.engines.sofa.cases import DIRECT, load, through_a_file

pytestmark = pytest.mark.slow

MEGABYTE = 1 << 20


def pid_of(scene):
    return scene._run.worker._process.pid


def megabytes(scene, name):
    status = Path(f"/proc/{pid_of(scene)}/status").read_text()
    return int(status.partition(f"{name}:")[2].split()[0]) / 1024


def limit(scene, more_megabytes):
    size = int(megabytes(scene, "VmSize") + more_megabytes) * MEGABYTE
    resource.prlimit(pid_of(scene), resource.RLIMIT_AS, (size, size))


def with_spare_points(folder):
    path = folder / "points.scn"
    path.write_text('<Node name="root"><DefaultAnimationLoop/><MeshTopology name="mesh"/></Node>')
    return simsnap.sofa.load(path)


def test_little_is_reserved():
    scene = load("fem")
    # Strict overcommit counts the private writable memory, and `ulimit -v` all of it.
    assert megabytes(scene, "VmData") < 128
    assert megabytes(scene, "VmPeak") < 320


def test_exact_under_a_tight_limit():
    case = DIRECT["friction"]
    scene = started(case)
    limit(scene, 48)
    for snap in (simsnap.save(scene), through_a_file(scene)):
        run(case, scene, 10_000, 10)
        simsnap.restore(scene, snap)
        assert diverges_at(case, scene, case.save_at) is None


@pytest.mark.parametrize("compare", ["0", "1"])
def test_snapshots_from_before_and_after_the_heap_grew(compare, tmp_path, monkeypatch):
    monkeypatch.setenv("SIMSNAP_COMPARE_PAGES", compare)
    scene, moments = with_spare_points(tmp_path), []
    before = megabytes(scene, "VmData")
    for count in (10, 400_000, 1_200_000):
        points = np.random.default_rng(count).random((count, 3))
        scene.set("/mesh.position", points)
        moments.append((simsnap.save(scene), points))
    assert megabytes(scene, "VmData") > before + 64
    for index in (0, 2, 1, 2):
        snap, points = moments[index]
        simsnap.restore(scene, snap)
        assert scene.data("/mesh.position").tobytes() == points.tobytes()
        scene.set("/mesh.position", points + 1)


def test_running_out_names_the_limit(tmp_path):
    scene = with_spare_points(tmp_path)
    limit(scene, 64)
    with pytest.raises(simsnap.SnapshotError, match=r"out of memory.*ulimit -v"):
        scene.set("/mesh.position", np.ones((2_000_000, 3)))
