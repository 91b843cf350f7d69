import simsnap
from simsnap.engines._kit.gate import run_in_new_process

import pytest

from tests.engines.sofa.cases import load, through_a_file

pytestmark = pytest.mark.slow


def test_a_file_records_the_tier():
    (engine,) = through_a_file(load("fem")).origin.engines
    assert (engine.name, engine.tier) == ("SOFA", "native")


def test_the_self_check_passes_and_its_scene_has_contacts():
    from simsnap.engines.sofa.compat import GATE

    run_in_new_process(GATE.module, GATE.tier())
    check = GATE.scene()
    scene = check.build()
    for t in range(40):
        check.step(scene, t)
    assert -0.1 < simsnap.save(scene)["/block/dofs.position"][0, 1] < 0.3
