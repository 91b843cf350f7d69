import ctypes
import functools
import os
import subprocess
import sys
from pathlib import Path

import simsnap
from simsnap.engines.mujoco import layout, layout_check, plugins
from simsnap.engines.mujoco.library import library
from simsnap.targets.mujoco import target

import mujoco
import numpy as np
import pytest

from tests.conformance import ROOT
from tests.engines.mujoco.scenes import load
from tests.engines.mujoco.test_any_version import readable, stepped


def test_offsets_equal_those_of_the_headers(tmp_path):
    claims = [
        f"static_assert(offsetof(mjpPlugin, {name}) == {getattr(plugins._Plugin, name).offset});"
        for name, _ in plugins._Plugin._fields_
    ]
    for struct in ("mjModel", "mjData", "mjContact", "mjSolverStat", "mjOption", "mjVisual"):
        dtype = layout.struct(struct)
        claims.append(f"static_assert(sizeof({struct}) == {dtype.itemsize});")
        claims += (
            f"static_assert(offsetof({struct}, {name}) == {layout.offset(dtype, name)});"
            for name in dtype.names
        )
    source = tmp_path / "claims.cpp"
    source.write_text("\n".join(["#include <cstddef>", "#include <mujoco/mujoco.h>", *claims]))
    command = ["c++", "-std=c++17", "-fsyntax-only", f"-I{mujoco.__path__[0]}/include", source]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[:2000]


def test_the_self_check_notices_a_misplaced_field(monkeypatch):
    right = layout.struct
    fields = [(name, right("mjData")[name]) for name in right("mjData").names]
    first, second = (right("mjData").names.index(name) for name in ("qpos", "qvel"))
    fields[first], fields[second] = fields[second], fields[first]
    swapped = np.dtype(fields, align=True)
    monkeypatch.setattr(layout, "struct", lambda name: swapped if name == "mjData" else right(name))
    with pytest.raises(simsnap.SnapshotError, match=r"mjData\.qvel is not where"):
        layout_check.confirm.__wrapped__()


@pytest.mark.slow
def test_a_build_without_headers_is_exact_in_the_public_tier(tmp_path):
    """The installed MuJoCo, through links to all of it but its headers."""
    package = tmp_path / "mujoco"
    package.mkdir()
    for file in Path(mujoco.__file__).parent.iterdir():
        if file.name != "include":
            (package / file.name).symlink_to(file)
    paths = os.pathsep.join([str(tmp_path), *filter(None, [os.environ.get("PYTHONPATH")])])
    run = functools.partial(
        subprocess.run, cwd=ROOT, env={**os.environ, "PYTHONPATH": paths}, capture_output=True
    )
    file = tmp_path / "public.simsnap"
    write = (
        "import sys, simsnap, tests.engines.mujoco.test_any_version as t;"
        "simsnap.save(t.stepped(t.target.step, {})).write(sys.argv[1])"
    )
    files = (f"tests/engines/mujoco/test_{name}.py" for name in ("any_version", "copies"))
    chosen = [*files, "-k", "not (TestExact and islands)"]
    for arguments in (["-c", write, file], ["-m", "pytest", "-qx", *chosen]):
        child = run([sys.executable, *arguments], text=True)
        assert child.returncode == 0, child.stdout[-3000:] + child.stderr[-1000:]

    snap, data = simsnap.read(file), load("yard")
    assert [engine.tier for engine in snap.origin.engines] == ["public"]
    simsnap.restore(data, snap)
    assert readable(data) == readable(stepped(target.step, {}))


def test_the_first_save_does_not_call_a_user_s_callback():
    mujoco.set_mjcb_control(lambda *_: pytest.fail("called"))
    try:
        layout_check.confirm.__wrapped__()
        assert mujoco.get_mjcb_control() is not None
    finally:
        mujoco.set_mjcb_control(None)


def _model_with_plugin(name, has_copy):
    """A passive plugin that counts steps in `plugin_state`, through MuJoCo's own registry."""
    pointer, integer = ctypes.c_void_p, ctypes.c_int
    state_at = layout.offset(layout.struct("mjData"), "plugin_state")

    def advance(model, data, instance):
        ctypes.c_double.from_address(pointer.from_address(data + state_at).value).value += 1

    callbacks = {  # by word of mjpPlugin
        4: ctypes.CFUNCTYPE(integer, pointer, integer)(lambda *_: 1),  # nstate
        6: ctypes.CFUNCTYPE(integer, pointer, pointer, integer)(lambda *_: 0),  # init
        9: ctypes.CFUNCTYPE(None)(lambda: None),  # reset
        10: ctypes.CFUNCTYPE(None)(lambda: None),  # compute
        11: ctypes.CFUNCTYPE(None, pointer, pointer, integer)(advance),
    }
    if has_copy:
        callbacks[8] = callbacks[9]
    words = (pointer * 32)(ctypes.cast(name, pointer))
    words[3] = int(mujoco.mjtPluginCapabilityBit.mjPLUGIN_PASSIVE)
    for word, callback in callbacks.items():
        words[word] = ctypes.cast(callback, pointer)
    _REGISTERED.append(callbacks)
    library().mjp_registerPlugin(words)
    return mujoco.MjModel.from_xml_string(
        f'<mujoco><extension><plugin plugin="{name.decode()}"/></extension><worldbody><body>'
        f'<joint/><geom size="1"/><plugin plugin="{name.decode()}"/></body></worldbody></mujoco>'
    )


_REGISTERED = []  # MuJoCo never forgets a plugin.


def test_plugin_state_comes_back():
    model = _model_with_plugin(b"test.counter", has_copy=False)
    data, other = mujoco.MjData(model), mujoco.MjData(model)
    # MuJoCo leaves this to the plugin's `reset`, which here does nothing.
    data.plugin_state[0] = other.plugin_state[0] = 0
    mujoco.mj_step(model, data, 5)
    snap = simsnap.save(data)
    mujoco.mj_step(model, data, 3)
    assert data.plugin_state[0] == 8
    for each in (data, other):
        simsnap.restore(each, snap)
        assert each.plugin_state[0] == 5


def test_a_plugin_with_private_state_is_refused():
    data = mujoco.MjData(_model_with_plugin(b"test.private", has_copy=True))
    with pytest.raises(simsnap.SnapshotError, match=r"'test\.private' keeps state of its own"):
        simsnap.save(data)
