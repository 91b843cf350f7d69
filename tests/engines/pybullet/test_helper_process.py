"""The process in which files are tried."""

import os
import select

import pytest

from tests.engines.pybullet.programs import run_program

pytestmark = pytest.mark.slow

START = """
    import os, sys, threading, simsnap
    from simsnap.engines.pybullet import helper_process
    from simsnap.formats import dumps, loads
    from tests.engines.pybullet import scenes
    sim = scenes.pile(1)
    def method():
        scenes.step(sim, 0)
        return loads(dumps(simsnap.save(sim))).origin.engines[0].method
    def helper():
        return helper_process.with_helper(lambda each: each.start(os.getpid) or each.receive())
"""


def test_one_helper_serves_every_file_and_nothing_forks():
    program = """
    forks = []
    os.register_at_fork(before=lambda: forks.append(1))
    first = method(), helper()
    say(first[0], first == (method(), helper()), len(forks))
    """
    assert run_program(START + program) == "fields True 0"


def test_it_is_replaced_when_its_thread_has_ended_and_in_a_forked_child():
    program = """
    thread = threading.Thread(target=method)
    thread.start(), thread.join()
    after_thread, own = method(), helper()
    if (child := os.fork()) == 0:
        os._exit(method() != "fields" or helper() == own)
    say(after_thread, os.waitpid(child, 0)[1], helper() == own)
    """
    assert run_program(START + program) == "fields 0 True"


def test_it_ends_with_a_parent_that_does_not_clean_up():
    helper = int(run_program(START + "    say(helper()); os._exit(0)"))
    try:
        handle = os.pidfd_open(helper)
    except ProcessLookupError:
        return
    with open(handle) as ended:
        assert select.select([ended], [], [], 60)[0]
