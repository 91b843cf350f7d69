import subprocess
import sys

import simsnap
from simsnap.model.errors import FormatError, MismatchError, UnsupportedError

import numpy as np
import pymunk
import pytest
from pymunk._chipmunk_cffi import ffi, lib

from tests.engines.pymunk import scenes
from tests.engines.pymunk.any_version import SOLVER_MODE, on_collision
from tests.engines.pymunk.damage import edited, specimen, try_damage
from tests.engines.pymunk.helpers import future, save_to_file, settled


def with_column(column, value):
    def edit(table):
        table = table.copy()
        table[0, column] = value
        return table

    return edit


def twice(table):
    return np.concatenate([table, table[:1]])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "edit", "cause"),
    [
        ("layout", lambda _: 99, "upgrade simsnap"),
        ("arbiters", with_column(0, 9999), "not between shapes"),
        ("arbiters", with_column(2, 3), "contacts are out of range"),
        ("arbiters", with_column(4, 341), "contacts are out of range"),
        ("arbiters", lambda table: table.astype(np.int64), "expected int32"),
        ("active_arbiters", twice, "lists of arbiters"),
        ("moving_bodies", twice, "lists of bodies"),
        ("sleep", with_column(0, 0), "lists of bodies"),
        ("body_constraints", lambda table: table[1:], "lists of constraints"),
        ("dynamic_nodes", lambda table: table[::-1], "tree is malformed"),
        ("dynamic_pairs", twice, "comes twice"),
        ("buffers", lambda _: np.zeros((40_000, 3), np.int32), "more than 32,768"),
        ("shape_names", lambda names: ("static_body", *names[1:]), "no Shape named"),
        ("vertices", lambda vertices: vertices[:0], "normals"),
        ("velocity_func", lambda _: "0x7f0000001000", "expected 'default' or 'python'"),
        ("collision_type", lambda _: -1, "collision_type is -1, expected an integer"),
        ("solver_mode", lambda _: "FAST", "no solver"),
    ],
)
def test_wrong_contents_are_named_and_change_nothing(name, edit, cause):
    space, twin = specimen(False), specimen(False)
    snap = edited(simsnap.save(space), name, edit)
    assert future(space, 9) == future(twin, 9)
    with pytest.raises(FormatError, match=cause):
        simsnap.restore(space, snap)
    assert future(space) == future(twin)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_random_damage_never_crashes(seed):
    assert 30 < try_damage(seed, 100) < 100


def test_a_huge_spatial_hash_is_refused():
    snap = simsnap.save(specimen(True))
    for name in ("static_index", "dynamic_index"):
        snap = edited(snap, name, with_column(0, 2**31 - 1))
    with pytest.raises(FormatError, match="more than 50,331,653 cells"):
        simsnap.restore(specimen(True), snap)


def test_another_kind_of_space_or_solver():
    with pytest.raises(MismatchError, match=r"threaded=True"):
        simsnap.restore(scenes.pile(), simsnap.save(scenes.threaded_pile()))
    build = scenes.simd_pile if SOLVER_MODE else scenes.pile
    elsewhere = edited(simsnap.save(build()), "contact_solver", lambda _: 99)
    with pytest.raises(MismatchError, match="another contact solver"):
        simsnap.restore(build(), elsewhere)


def test_in_the_middle_of_a_step():
    space, twin, errors = settled(), settled(), []
    snap = simsnap.save(space)

    def attempt(*_):
        for action in (lambda: simsnap.save(space), lambda: simsnap.restore(space, snap)):
            try:
                action()
            except UnsupportedError as error:
                errors.append(str(error))
        return True

    on_collision(space, scenes.BALL, 0, pre_solve=attempt)
    assert future(space, 1) == future(twin, 1)
    assert len(errors) >= 2 and all("middle of a step" in error for error in errors)
    assert len(errors) % 2 == 0


def test_a_kept_arbiter():
    space, kept = settled(), []
    next(iter(space.bodies)).each_arbiter(kept.append)
    with pytest.raises(UnsupportedError, match=r"/kept/0: an Arbiter is valid only"):
        simsnap.save({"space": space, "kept": kept})


def test_an_object_added_behind_pymunks_back():
    space, body = settled(), pymunk.Body(1, 1)
    lib.cpSpaceAddBody(space._space, body._body)
    with pytest.raises(UnsupportedError, match="does not hold"):
        simsnap.save(space)


def test_a_c_callback_comes_back_in_memory_only():
    @ffi.callback("cpBodyPositionFunc")
    def stay(body, dt):
        pass

    space = scenes.pile(1)
    (body,) = space.bodies
    lib.cpBodySetPositionUpdateFunc(body._body, stay)
    start, snap = body.position, simsnap.save(space)
    body.position_func = pymunk.Body.update_position
    simsnap.restore(space, snap)
    future(space)
    assert body.position == start
    with pytest.raises(UnsupportedError, match="C function"):
        simsnap.restore(scenes.pile(1), save_to_file(space))


@pytest.mark.parametrize("name", ["_body", "_shapes"])
def test_a_private_attribute_overwritten(name):
    body = pymunk.Body()
    setattr(body, name, [12345])
    with pytest.raises(UnsupportedError, match=f"{name} was overwritten"):
        simsnap.save(body)


def test_a_body_initialised_twice():
    body = pymunk.Body(1, 1)
    snap = simsnap.save(body)
    body.__init__(2, 2)
    with pytest.raises(UnsupportedError, match="__init__ was called again"):
        simsnap.restore(body, snap)
    assert body.mass == 2


def test_a_build_that_shows_other_values_than_its_memory_holds():
    tampering = "pymunk.Body.torque = property(lambda _: -1, lambda *_: None)"
    program = f"import simsnap, pymunk; {tampering}; simsnap.save(pymunk.Space())"
    child = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "UnsupportedError" in child.stderr and "does not lay out Body.torque" in child.stderr
    assert "It works with Pymunk 6.2 to 7.4" in child.stderr
