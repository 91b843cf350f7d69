import simsnap
from simsnap.testing import assert_restorable

import pytest

from tests.capture.scenes import Swarm
from tests.checking import faulty

STEPS = 40


def causes(report):
    assert not report.exact
    return [(cause.kind, cause.where) for cause in report.causes]


@pytest.mark.slow
def test_an_exact_simulation_passes_every_check():
    report = simsnap.verify(Swarm, Swarm.step, STEPS, every_step=True)
    assert report.exact and report.first_divergence is None
    assert [check.exact for check in report.checks] == [True] * 6
    assert report.snapshot_bytes > 0 and report.save_seconds > 0 and report.restore_seconds > 0


def test_local_functions_and_a_list_of_actions_work():
    actions = list(range(STEPS))
    assert_restorable(lambda: faulty.build(), lambda sim, t: faulty.step(sim, actions[t]), STEPS)


def test_a_module_global_is_named_and_a_harmless_one_is_not():
    report = simsnap.verify(faulty.build_resetting_global, faulty.step_with_global, STEPS)
    assert causes(report) == [("module global", "tests.checking.faulty.ticks")]
    assert report.deterministic and report.first_divergence == STEPS // 4
    assert "restore is incomplete" in report.verdict


@pytest.mark.slow
def test_a_global_that_build_does_not_reset_is_not_deterministic():
    report = simsnap.verify(faulty.build, faulty.step_with_global, STEPS)
    assert causes(report) == [("module global", "tests.checking.faulty.ticks")]
    assert "not deterministic" in report.verdict


@pytest.mark.slow
def test_the_remedy_for_a_module_global_works():
    def build():
        return faulty.build_resetting_global() | {"module": faulty}

    assert simsnap.verify(build, faulty.step_with_global, STEPS).exact


def test_a_class_attribute():
    report = simsnap.verify(faulty.Engine, faulty.Engine.step, STEPS)
    assert causes(report) == [("class attribute", "Engine.cycles")]


@pytest.mark.slow
def test_a_variable_that_step_closes_over():
    seen = []

    def step(sim, t):
        seen.append(t)
        return faulty.step(sim, len(seen))

    [(kind, where)] = causes(simsnap.verify(faulty.build, step, STEPS))
    assert kind == "closure variable" and where.startswith("seen")


@pytest.mark.parametrize("build", [faulty.build, faulty.build_seeding_globals])
@pytest.mark.parametrize(
    ("step", "module"),
    [(faulty.step_with_random, "random"), (faulty.step_with_numpy_random, "numpy.random")],
)
@pytest.mark.slow
def test_a_global_generator(build, step, module):
    report = simsnap.verify(build, step, STEPS)
    assert causes(report) == [("global generator", f"that of {module}")]
    assert report.deterministic == (build is faulty.build_seeding_globals)


@pytest.mark.parametrize("build", [faulty.build_unseeded, faulty.build_unseeded_twister])
@pytest.mark.slow
def test_an_unseeded_generator(build):
    report = simsnap.verify(build, faulty.step_with_own_generator, STEPS)
    line = build.__code__.co_firstlineno + 1
    assert causes(report)[0] == ("unseeded generator", f"{faulty.__file__}, line {line}")
    assert not report.deterministic and report.first_divergence == 0


@pytest.mark.slow
def test_the_wall_clock():
    report = simsnap.verify(faulty.build, faulty.step_with_clock, STEPS)
    assert [kind for kind, _ in causes(report)] == ["wall clock"]


@pytest.mark.slow
def test_set_order_that_follows_the_hash_seed(monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    report = simsnap.verify(faulty.build, faulty.step_over_set, STEPS)
    assert [kind for kind, _ in causes(report)] == ["hash seed"]
    assert not report.deterministic


def test_only_the_excluded_path_that_matters_is_named():
    def build():
        return faulty.build() | {"log": []}

    report = simsnap.verify(build, faulty.step_reading_history, STEPS, exclude=["log", "history"])
    assert causes(report) == [("excluded path", "history")]


def test_a_changed_floating_point_mode():
    try:
        report = simsnap.verify(faulty.build, faulty.step_changing_rounding, STEPS)
    finally:
        faulty.libm.fesetround(faulty.TO_NEAREST)
    [(kind, where)] = causes(report)
    assert kind == "floating-point mode" and "step 30" in where and "rounding down" in where


def test_a_save_that_disturbs_the_run():
    report = simsnap.verify(faulty.Touchy, faulty.Touchy.step, STEPS)
    assert report.verdict == "diverged at step 0: saving disturbs the run"


def test_one_ulp_is_found_with_its_path_and_values():
    report = simsnap.verify(faulty.build_clearing_calls, faulty.step_one_ulp_off_after_restore, 8)
    [difference] = report.differences
    assert (difference.path, difference.index, difference.ulps) == ("/.x", (1,), 1)
    assert difference.first_a == 2.0 and "1 ulp" in str(report)


@pytest.mark.slow
def test_a_step_that_returns_nothing_is_judged_by_the_state():
    def step(sim, t):
        faulty.step_with_global(sim, t)

    report = simsnap.verify(faulty.build_resetting_global, step, STEPS)
    assert not report.exact and "whole state" in report.notes[0]


def test_assert_restorable_fails_with_the_report():
    with pytest.raises(AssertionError, match=r"class attribute: Engine\.cycles"):
        assert_restorable(faulty.Engine, faulty.Engine.step, STEPS)


def test_a_step_that_raises_is_an_error_that_names_it():
    with pytest.raises(simsnap.SnapshotError, match="step 3 raised ZeroDivisionError"):
        simsnap.verify(faulty.build, lambda sim, t: 1 / (3 - t), STEPS)
