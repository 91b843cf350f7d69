import gc

import simsnap

import pytest


@pytest.mark.parametrize("enabled", [True, False])
def test_the_collector_is_left_as_it_was(tmp_path, enabled):
    gc.enable() if enabled else gc.disable()
    try:
        simsnap.save({"x": [1]}).write(tmp_path / "a.simsnap")
        snap = simsnap.read(tmp_path / "a.simsnap")
        with pytest.raises(simsnap.SnapshotError):
            simsnap.restore([1], snap)
        assert gc.isenabled() == enabled
    finally:
        gc.enable()
