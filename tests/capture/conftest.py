import simsnap
from simsnap.formats import dumps, loads

import pytest


@pytest.fixture(params=["memory", "file"])
def save(request):
    """Both ways back: into the same objects, and through the tree."""
    if request.param == "memory":
        return simsnap.save
    return lambda sim, **options: loads(dumps(simsnap.save(sim, **options)))
