import os
import signal
from pathlib import Path

import simsnap
from simsnap.branching import RolloutError
from simsnap.platform.worker_process import call_in_new_process

import pytest
from threadpoolctl import threadpool_limits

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

        snap = simsnap.save({})
        with threadpool_limits(2), simsnap.Pool(dict, backend="ray", timeout=5) as pool:
            assert pool.branch(snap, scenes.long_sum, range(4)) == [scenes.long_sum()] * 4
            with pytest.raises(simsnap.SnapshotError, match="no free CPU"):
                simsnap.Pool(dict, backend="ray")
            with pytest.raises(RolloutError, match="timed out"):
                pool.branch(snap, lambda sim, n: signal.pause(), [1])
            with pytest.raises(RolloutError) as caught:
                pool.branch(snap, lambda sim, n: 1 / n, [1, 0])
        return caught.value


def test_two_nodes_with_a_worker_killed_midway(tmp_path):
    path = os.pathsep.join([str(ROOT), str(Path(simsnap.__file__).parents[1])])
    error = call_in_new_process(branch_on_two_nodes, tmp_path, env={"PYTHONPATH": path})
    assert len(list(tmp_path.glob("node-*"))) == 2
    assert (tmp_path / "died").exists()
    assert (error.index, error.input) == (1, 0)
