import os

import pytest

from tests.engines.sofa.plugin.building import compiled


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    shared = tmp_path_factory.getbasetemp()
    return compiled((shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared) / "a plugin")


@pytest.fixture
def on_the_path(library, monkeypatch):
    monkeypatch.setenv("SOFA_PLUGIN_PATH", str(library.parent))
