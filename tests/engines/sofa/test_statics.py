"""The static variables of SOFA's libraries, most of which a save does not look at."""

import os
import struct
import zlib
from pathlib import Path

import simsnap

import pytest

from tests.engines.sofa.cases import load

pytestmark = pytest.mark.slow

LOAD, WRITABLE = 1, 2


def variables(scene):
    """A checksum of the writable segment of each of SOFA's libraries."""
    folder = Path("/proc", str(scene._run.worker._process.pid))
    found = {}
    with open(folder / "mem", "rb", buffering=0) as memory:
        for line in (folder / "maps").read_text().splitlines():
            if "/libSofa" not in line or int(line.split()[2], 16):
                continue
            base = int(line.partition("-")[0], 16)
            start = os.pread(memory.fileno(), 4096, base)
            table, count = struct.unpack_from("<32xQ16xH", start)
            headers = struct.iter_unpack("<II8xQ16xQ8x", start[table : table + 56 * count])
            for kind, flags, address, size in headers:
                if kind == LOAD and flags & WRITABLE:
                    found[line] = zlib.crc32(os.pread(memory.fileno(), size, base + address))
    return found


@pytest.mark.parametrize("compare", ["0", "1"])
def test_they_are_restored(compare, monkeypatch):
    monkeypatch.setenv("SIMSNAP_COMPARE_PAGES", compare)
    scene = load("friction")
    moments = [(simsnap.save(scene), variables(scene))]
    scene.step(20)
    moments.append((simsnap.save(scene), variables(scene)))
    (_, loaded), (_, stepped) = moments
    assert sum(loaded[name] != stepped[name] for name in loaded) > 1
    for snap, wanted in moments:
        for _ in range(40):  # Long enough for the seals to be renewed.
            simsnap.restore(scene, snap)
        assert variables(scene) == wanted
        scene.step(20)
        simsnap.restore(scene, snap)
        assert variables(scene) == wanted
