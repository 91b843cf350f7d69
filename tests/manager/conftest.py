import uuid

import simsnap

import pytest

from tests.manager import walk


@pytest.fixture
def sim():
    return walk.build()


@pytest.fixture(params=["local", "remote"])
def directory(request, tmp_path):
    return tmp_path / "new" / "run" if request.param == "local" else f"memory://{uuid.uuid4()}/run"


@pytest.fixture(params=["memory", "directory", "background", "remote"])
def managed(request, sim, tmp_path):
    """Makes a manager of `sim`, of each kind."""
    place = {"memory": None, "remote": f"memory://{uuid.uuid4()}"}.get(
        request.param, tmp_path / "run"
    )
    made = []

    def make(**options):
        background = request.param == "background"
        made.append(simsnap.SnapshotManager(sim, place, background=background, **options))
        return made[-1]

    yield make
    for manager in made:
        manager.close()
