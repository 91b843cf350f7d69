import simsnap
from simsnap.formats import dumps, loads

import pytest


@pytest.fixture(params=["memory", "file", "copy"])
def save(request):
    """Each way back: into the same objects, through the tree, and from another instance."""

    def through_a_file(sim, **options):
        return loads(dumps(simsnap.save(sim, **options)))

    def of_a_copy(sim, **options):
        try:
            return simsnap.save(simsnap.copy(sim, **options), **options)
        # What exists once in a process is restored into another holder of it.
        except simsnap.UnsupportedError as error:
            if "this is global" not in str(error):
                raise
            return simsnap.save(dict(sim), **options)

    return {"memory": simsnap.save, "file": through_a_file, "copy": of_a_copy}[request.param]
