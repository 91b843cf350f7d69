import runpy

import pytest

from tests.conformance import ROOT


@pytest.mark.slow
def test_each_cell_is_reached_again_by_its_actions(capsys):
    example = runpy.run_path(str(ROOT / "examples/go_explore.py"))
    archive = example["main"](12, "MsPacman")
    key, best = max(archive.items(), key=lambda item: len(item[1].actions))
    # It is further from the start than one round goes, so it was reached through restores.
    assert len(best.actions) > example["STEPS_PER_ROUND"] and best.score > 0

    def replay(seed):
        env, _ = example["make"]("MsPacman")
        env.reset(seed=seed)
        steps = [env.step(action) for action in best.actions]
        return example["cell_of"](steps[-1][0]), sum(step[1] for step in steps), env.unwrapped.ale

    cell, score, ale = replay(0)
    assert (cell, score) == (key, best.score)
    assert ale.getRAM().tobytes() == best.snap["/env/env/ale.ram"].tobytes()
    assert ale.getRAM().tobytes() != replay(1)[2].getRAM().tobytes()
    top = max(each.score for each in archive.values())
    assert f"actions score {top:.0f} in a new game" in capsys.readouterr().out
