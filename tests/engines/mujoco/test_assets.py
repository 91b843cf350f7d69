"""Files that leave out meshes and textures."""

from pathlib import Path

import simsnap

import mujoco
import numpy as np
import pytest

from tests.engines.mujoco.damage import put, with_value


def rock_and_cube(cube=0.1, rock=0.2):
    """A mesh of 800 faces, and a cube whose size a reset might choose."""
    index = np.arange(402)
    height, angle = 1 - (2 * index + 1) / 402, index * 2.4
    ring = np.sqrt(1 - height**2)
    points = np.round(rock * np.stack([ring * np.cos(angle), ring * np.sin(angle), height], 1), 5)
    model = mujoco.MjModel.from_xml_string(
        f'<mujoco><asset><mesh name="rock" vertex="{" ".join(map(str, points.ravel()))}"/>'
        '<texture name="t" type="2d" builtin="checker" width="256" height="256"/></asset>'
        f'<worldbody><geom type="mesh" mesh="rock"/><body pos="0 0 .3"><freejoint/>'
        f'<geom type="box" size="{cube} {cube} {cube}"/></body></worldbody></mujoco>'
    )
    return mujoco.MjData(model)


def binary(model):
    buffer = np.zeros(mujoco.mj_sizeModel(model), np.uint8)
    mujoco.mj_saveModel(model, None, buffer)
    return buffer.tobytes()


def lean(data, path):
    simsnap.save(data).write(path, assets=False)
    return simsnap.read(path)


def test_a_build_with_other_sizes_of_geoms_supplies_the_assets(tmp_path):
    data, other = rock_and_cube(), rock_and_cube(cube=0.15)
    assert not np.array_equal(data.model.bvh_aabb, other.model.bvh_aabb)
    simsnap.restore(other, lean(data, tmp_path / "lean.simsnap"))
    assert binary(other.model) == binary(data.model)
    assert (tmp_path / "lean.simsnap").stat().st_size < data.model.bvh_aabb.nbytes


def test_a_texture_that_the_run_changed_stays_in_the_file(tmp_path):
    data, other = rock_and_cube(), rock_and_cube()
    simsnap.save(data)
    data.model.tex_data[5000] += 1
    simsnap.restore(other, lean(data, tmp_path / "lean.simsnap"))
    assert binary(other.model) == binary(data.model)


def test_another_mesh_is_refused(tmp_path):
    snap = lean(rock_and_cube(), tmp_path / "lean.simsnap")
    with pytest.raises(simsnap.SnapshotError, match="asset differs"):
        simsnap.restore(rock_and_cube(rock=0.21), snap)


def test_rows_that_are_put_in_the_wrong_place_are_refused():
    snap = simsnap.save(rock_and_cube())
    moved = put(int(snap["/model.mesh_bvh_start"][0] == 0))
    with pytest.raises(simsnap.SnapshotError, match="another model: its bvh_"):
        simsnap.restore(rock_and_cube(), with_value(snap, "/model.mesh_bvh_start", moved))


def test_the_stored_file_of_a_large_mesh_restores():
    data = rock_and_cube(cube=0.15)
    simsnap.restore(data, simsnap.read(Path(__file__).parents[2] / "stored/mujoco-2.simsnap"))
    assert binary(data.model) == binary(rock_and_cube().model)
