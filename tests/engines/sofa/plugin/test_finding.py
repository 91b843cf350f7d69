"""Where `RequiredPlugin` looks, and what it says of a plugin that it cannot load."""

import shutil

import simsnap
from simsnap.engines.sofa.build import bridge

import pytest

from tests.engines.sofa.plugin.building import scene_file

pytestmark = pytest.mark.slow

BY_NAME = '<RequiredPlugin name="Gusts"/>'
#: The library's folder, the variables to set, and the scene's lines. `{}` is the scene's folder.
PLACES = {
    "plugin path": ("my plugins", {"SOFA_PLUGIN_PATH": "{}/not there:{}/my plugins"}, BY_NAME),
    "relative path": ("my plugins", {"SOFA_PLUGIN_PATH": "../my plugins"}, BY_NAME),
    "SOFA_ROOT": ("my sofa/plugins/Gusts/lib", {"SOFA_ROOT": "{}/my sofa"}, BY_NAME),
    "conda": ("env/lib", {"CONDA_PREFIX": "{}/env"}, '<RequiredPlugin pluginName="Gusts"/>'),
    "file": ("my plugins", {}, '<RequiredPlugin name="{}/my plugins/libGusts.so"/>'),
    "beside the scene": ("lib", {}, '<RequiredPlugin pluginName="lib/libGusts.so"/>'),
    "repository": ("more", {}, f'<AddPluginRepository path="{{}}/more"/>{BY_NAME}'),
}


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    bridge()  # Chosen before the variables change.
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.delenv("SOFA_PLUGIN_PATH", raising=False)


def installed(place, library, folder, monkeypatch):
    below, variables, lines = PLACES[place]
    (folder / below).mkdir(parents=True)
    shutil.copy(library, folder / below)
    for name, value in variables.items():
        monkeypatch.setenv(name, value.replace("{}", str(folder)))
    return scene_file(folder, "Gusts", lines.format(folder)), folder / below / library.name


@pytest.mark.parametrize("place", PLACES)
def test_a_plugin_is_found_unless_it_is_for_another_sofa(place, library, tmp_path, monkeypatch):
    path, copy = installed(place, library, tmp_path, monkeypatch)
    scene = simsnap.sofa.load(path)
    scene.step(8)
    assert scene.data("/flag/dofs.velocity")[1, 2] != 0

    version, content = bridge().install.version, copy.read_bytes()
    copy.unlink()
    copy.write_bytes(content.replace(version.encode(), b"24.06.00"))
    cause = f"libGusts.so was built for SOFA 24.06.00, and this is SOFA {version}"
    with pytest.raises(simsnap.SnapshotError, match=cause):
        simsnap.sofa.load(path)


def test_a_missing_plugin_is_named_with_the_folders_tried(tmp_path, monkeypatch):
    monkeypatch.setenv("SOFA_PLUGIN_PATH", f"{tmp_path}/not there:{tmp_path}")
    with pytest.raises(simsnap.SnapshotError, match=f"(?s)Gusts.*SOFA_PLUGIN_PATH.*{tmp_path}, "):
        simsnap.sofa.load(scene_file(tmp_path, "Gusts"))


def test_a_file_that_is_no_library_is_named(library, tmp_path, monkeypatch):
    path, copy = installed("plugin path", library, tmp_path, monkeypatch)
    copy.write_text("no library")
    with pytest.raises(simsnap.SnapshotError, match=r"libGusts\.so: file too short"):
        simsnap.sofa.load(path)


def test_a_plugin_that_the_scene_does_not_ask_for_is_suggested(tmp_path):
    with pytest.raises(simsnap.SnapshotError, match=r"'Gusts' cannot be found.* a RequiredPlugin"):
        simsnap.sofa.load(scene_file(tmp_path, "Gusts", plugin=""))
