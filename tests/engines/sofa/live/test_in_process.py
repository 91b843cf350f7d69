from pathlib import Path

import pytest

from tests.engines.sofa.live.preloaded import assert_tests_pass


@pytest.mark.slow
def test_live_scenes():
    assert_tests_pass(Path(__file__).with_name("in_process.py"))
