from pathlib import Path

import simsnap
from simsnap.branching import RolloutError
from simsnap.platform.worker_process import call_in_new_process

import pytest

from tests.branching import scenes
from tests.branching.ray_cluster import two_nodes

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


def branch_on_two_nodes(folder):
    with two_nodes():
        import ray

        def rollout(env, seed):
            node = ray.get_runtime_context().get_node_id()
            first_here = not (folder / f"node-{node}").exists()
            (folder / f"node-{node}").touch()
            if first_here:
                # Or a quick node could do it all before the other has started.
                scenes.meet(folder)
            if seed == 25:
                scenes.die_once(folder / "died")
            return scenes.rollout(env, seed)

        env, snap = scenes.midway()
        # The third worker never gets a core, and must hold nothing up.
        results = simsnap.branch(scenes.build, snap, rollout, range(60), workers=3, backend="ray")
        assert results == scenes.one_after_another(env, snap, range(60))
        assert results[0] != scenes.rollout(scenes.build(), 0)

        with pytest.raises(RolloutError) as caught:
            simsnap.branch(dict, simsnap.save({}), lambda sim, n: 1 / n, [1, 0], backend="ray")
        return caught.value


def test_two_nodes_with_a_worker_killed_midway(tmp_path):
    error = call_in_new_process(branch_on_two_nodes, tmp_path, env={"PYTHONPATH": str(ROOT)})
    assert len(list(tmp_path.glob("node-*"))) == 2
    assert (tmp_path / "died").exists()
    assert (error.index, error.input) == (1, 0)
