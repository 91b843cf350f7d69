"""A large array goes from a snapshot's pages to the file without a copy in between."""

import tracemalloc

import simsnap

import numpy as np
import pytest


class Tagged(np.ndarray):
    pass


def large():
    numbers = np.random.default_rng(0).random(600_001)
    sparse = np.zeros((1201, 1003), ">i4", order="F")
    sparse[7, 900] = 1
    return {"numbers": numbers, "sparse": sparse, "tagged": numbers[::-1].copy().view(Tagged)}


@pytest.mark.parametrize("compress", [False, True])
def test_the_file_is_that_of_the_whole_tree(tmp_path, compress):
    sim = large()
    unread, whole = simsnap.save(sim), simsnap.save(sim)
    assert whole["/.sparse"][7, 900] == 1
    sim["numbers"] += 1
    unread.write(tmp_path / "unread", compress=compress)
    whole.write(tmp_path / "whole", compress=compress)
    assert (tmp_path / "unread").read_bytes() == (tmp_path / "whole").read_bytes()
    assert unread["/.numbers"].tobytes() == large()["numbers"].tobytes() != sim["numbers"].tobytes()


def test_writing_allocates_less_than_one_array(tmp_path):
    def peak(snap):
        tracemalloc.start()
        try:
            snap.write(tmp_path / "a")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    sim = large()
    peak(simsnap.save(sim))  # Imports the writer.
    assert peak(simsnap.save(sim)) < sim["numbers"].nbytes


def test_what_does_not_compress_is_stored_as_it_is(tmp_path):
    noise = np.frombuffer(np.random.default_rng(0).bytes(5_000_000), np.uint8).copy()
    simsnap.save({"noise": noise, "after": np.ones(500)}).write(tmp_path / "a", compress=True)
    assert noise.tobytes() in (tmp_path / "a").read_bytes()
    assert np.array_equal(simsnap.read(tmp_path / "a")["/.noise"], noise)
