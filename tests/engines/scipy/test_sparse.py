import simsnap

import numpy as np
import pytest
import scipy.sparse

from tests.routes import edited, routes

FORMATS = ("csr", "csc", "bsr", "coo", "dia", "lil", "dok")
DENSE = [[0.0, 1.0], [2.0, 3.0]]


def matrices():
    names = [f"{name}_{kind}" for name in FORMATS for kind in ("matrix", "array")]
    return {name: getattr(scipy.sparse, name)(np.array(DENSE)) for name in names}


@routes
@pytest.mark.parametrize("build", [matrices, lambda: {"csr_array": None}])
def test_every_format(route, build):
    def disturb(sim):
        for matrix in sim.values():
            matrix *= 2
            matrix.resize(4, 4)

    back = route(matrices(), disturb, build)
    for name, matrix in back.items():
        assert type(matrix).__name__ == name and matrix.toarray().tolist() == DENSE


@routes
def test_duplicates_order_and_shared_arrays_are_kept(route):
    data = np.array([1.0, 2.0, 3.0])
    sim = {"data": data, "matrix": scipy.sparse.csr_array((data, [1, 0, 1], [0, 3]))}
    back = route(sim, lambda sim: sim["matrix"].sum_duplicates(), lambda: {"data": None})
    back["data"] += 1
    assert back["matrix"].indices.tolist() == [1, 0, 1] and back["matrix"].sum() == 9


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("csr", {"indices": np.array([1, 0, 1 << 20], np.int32)}),
        ("csc", {"indptr": np.array([0, 9, 0], np.int32)}),
        ("coo", {"_shape": (1, 1)}),
        ("dia", {"offsets": np.arange(9)}),
        ("lil", {"_shape": (2, 1)}),
    ],
)
def test_indices_that_lead_outside_are_refused_and_undone(name, values):
    snap = edited(simsnap.save(matrices()), f"/{name}_array", **values)
    sim = matrices()
    with pytest.raises(simsnap.SnapshotError, match=f"/{name}_array"):
        simsnap.restore(sim, snap)
    assert sim[f"{name}_array"].toarray().tolist() == DENSE
