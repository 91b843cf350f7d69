"""The same hooks in a live scene. `test_hooks.py` runs this, with the plugin on the path."""

import simsnap
from simsnap.engines.sofa.build import bridge
from simsnap.engines.sofa.live.library import Library, Top

import pytest

from tests.engines.sofa.live import hosted
from tests.engines.sofa.plugin.building import scene_file

ROUTES = pytest.mark.parametrize("route", ["memory", "file"])


class Flag(hosted.Root):
    def __init__(self, folder, component):
        library, plugins = Library(bridge()), str(bridge().install.plugin_folders[0])
        self.top = Top(library, library.number("load", str(scene_file(folder, component)), plugins))

    def run(self, steps):
        for _ in range(steps):
            self.top.call("step")
        return self._motion()


@ROUTES
def test_hooks_restore_a_live_scene(route, tmp_path):
    never_saved, flag = Flag(tmp_path, "HookedGusts"), Flag(tmp_path, "HookedGusts")
    wanted = never_saved.run(39)
    flag.run(14)
    snap = hosted.by(route, simsnap.save(flag))
    assert flag.run(25) == wanted
    for target in (flag, Flag(tmp_path, "HookedGusts")):
        simsnap.restore(target, snap)
        assert target.run(25) == wanted


@ROUTES
@pytest.mark.parametrize(
    ("component", "fault", "cause"),
    [
        ("Gusts", "", "no hook holds it"),
        ("FrictionContact", "", "no hook holds it"),
        ("HookedGusts", "loads no age", "does not take its saved 'age'"),
    ],
)
def test_other_state_is_named(component, fault, cause, route, tmp_path, monkeypatch):
    monkeypatch.setenv("GUSTS_FAULT", fault)
    flag = Flag(tmp_path, component)
    flag.run(14)
    snap = hosted.by(route, simsnap.save(flag))
    wanted = flag.run(25)
    with pytest.raises(simsnap.SnapshotError, match=f"/flag/wind .*{cause}"):
        simsnap.restore(flag, snap)
    with pytest.warns(simsnap.InexactWarning, match=cause):
        simsnap.restore(flag, snap, force=True)
    assert flag.run(25) != wanted
