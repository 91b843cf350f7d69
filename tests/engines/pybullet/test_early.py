"""A connection that was opened before `import simsnap`."""

import pytest

from tests.engines.pybullet.programs import run_program

pytestmark = pytest.mark.slow

NOTEBOOK = "import sys; from tests.engines.pybullet.notebook import *\n"
RESTORE = "import simsnap; simsnap.restore(p, simsnap.read(sys.argv[1]))\n"
# PyBullet's MJCF loader reads memory that it has not set, so two programs agree only if it is zero.
ZEROED = "glibc.malloc.perturb=255:glibc.malloc.tcache_count=0"


def in_notebook(program, *arguments):
    return run_program(NOTEBOOK + program, *arguments, GLIBC_TUNABLES=ZEROED)


def without_simsnap(kind):
    return in_notebook(f"build({kind!r}); run(5, 30); say(run(35))")


@pytest.mark.parametrize("kind", ["cloth", "dantzig"])
def test_it_rewinds(kind):
    first, unrestored, *restored = in_notebook(f"say(*rewind({kind!r}))").split()
    assert {first, *restored} == {without_simsnap(kind)} != {unrestored}


@pytest.mark.parametrize("kind", ["arm", "mjcf"])
def test_its_file_restores_into_the_same_build(kind, tmp_path):
    file, expected = tmp_path / "run.json", without_simsnap(kind)
    first, unrestored, *restored = in_notebook(f"say(*rewind({kind!r}, sys.argv[1]))", file).split()
    assert {first, *restored} == {expected} != {unrestored}
    for before in ("", "import simsnap; "):
        assert in_notebook(f"{before}build({kind!r})\n{RESTORE}say(run(35))", file) == expected


def test_its_file_is_refused_by_another_world(tmp_path):
    said = in_notebook(
        """
def ball(radius):
    client = p.connect(p.DIRECT)
    shape = p.createCollisionShape(p.GEOM_SPHERE, radius, physicsClientId=client)
    p.createMultiBody(1, shape, useMaximalCoordinates=True, physicsClientId=client)
    return client
ball(1)
import simsnap
snap = simsnap.save({"p": p})
p.disconnect()
errors = []
for make in (lambda: ball(2), lambda: p.connect(p.DIRECT)):
    make()
    try:
        simsnap.restore({"p": p}, snap)
    except simsnap.SnapshotError as error:
        errors.append(error)
    p.disconnect()
say(*errors)
"""
    )
    assert said.count("built before simsnap was imported") == 2


def test_after_a_reset_its_file_restores_anywhere_and_it_takes_any_file(tmp_path):
    file = tmp_path / "run.simsnap"
    expected = in_notebook(
        """
build("arm")
import simsnap
p.resetSimulation()
furnish("arm")
run(0, 35)
simsnap.save(p).write(sys.argv[1])
say(run(35))
""",
        file,
    )
    assert in_notebook(f"p.connect(p.DIRECT)\n{RESTORE}say(run(35))", file) == expected
    there_and_back = f"""
build("mjcf")
import simsnap
own, before = simsnap.save(p), run(5)
{RESTORE}
assert own["/world/body1.position"] is not None
theirs = run(35)
simsnap.restore(p, own)
say(theirs, run(5) == before)
"""
    assert in_notebook(there_and_back, file) == f"{expected} True"
