"""A real Ray cluster of two nodes that talks to nothing but this machine's loopback address."""

import contextlib
import os
import tempfile
from pathlib import Path


@contextlib.contextmanager
def two_nodes():
    """Changes the environment for good, and must come before `import ray`: use a new process."""
    # A short name, since Ray puts sockets in it.
    with tempfile.TemporaryDirectory(prefix="ray", dir="/tmp", ignore_cleanup_errors=True) as home:
        # Without this file, Ray asks the clouds' metadata addresses where it runs, even when
        # usage statistics are off.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        os.environ.update(
            HOME=home,
            RAY_TMPDIR=home,
            RAY_USAGE_STATS_ENABLED="0",
            RAY_USAGE_STATS_REPORT_URL="",  # Or it reports that it will not report.
            RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # On any system, this means loopback only.
            RAY_ENABLE_UV_RUN_RUNTIME_ENV="0",
        )
        import ray
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        try:
            for _ in range(2):
                cluster.add_node(num_cpus=1, include_dashboard=False, node_ip_address="127.0.0.1")
            ray.init(address=cluster.address, log_to_driver=False)
            yield cluster
        finally:
            ray.shutdown()
            cluster.shutdown()
