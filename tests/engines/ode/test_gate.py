"""ODE behind the version gate. Each library is tried in a process of its own."""

import os
import shutil
import subprocess
import sys

import simsnap
from simsnap.engines.ode import compat
from simsnap.formats import dumps, loads

import pytest

from tests import conformance
from tests.engines.ode import builds, scenes

pytestmark = pytest.mark.slow


def output_of(program, *arguments, **environment):
    child = subprocess.run(
        [sys.executable, "-c", program, *arguments],
        cwd=conformance.ROOT,
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
    )
    return child.stdout.strip() or child.stderr


ASK = """
import sys, simsnap
from simsnap.engines.ode.compat import gate_for
gate = gate_for(sys.argv[1])
try:
    print(gate.version, gate.tier(), sep=": ")
except simsnap.SnapshotError as error:
    print(error)
"""


def test_a_file_records_the_tier():
    (engine,) = loads(dumps(simsnap.save(scenes.pile()))).origin.engines
    assert (engine.name, engine.version, engine.tier) == ("ODE", compat.GATE.version, "native")


@pytest.mark.parametrize("build", builds.CONDA_VERSIONS)
def test_a_tested_build_needs_no_self_check(build, tmp_path):
    found = output_of(ASK, builds.library_file(build), SIMSNAP_CACHE=str(tmp_path))
    assert found == f"{build}: native"
    assert not list(tmp_path.iterdir())


def test_a_build_that_does_not_say_its_version_passes_the_self_check(tmp_path):
    library = builds.library_file("0.16.6")
    copy = shutil.copy(library, tmp_path / "libode.so")
    found = output_of(ASK, copy, SIMSNAP_CACHE=str(tmp_path), LD_LIBRARY_PATH=str(library.parent))
    assert found == "unnumbered: native"
    assert list(tmp_path.glob("self-checks/ODE-native-*"))


def test_a_library_that_is_not_ode_is_refused(tmp_path):
    library = builds.library_file("0.16.6").with_name("libccd.so")
    found = output_of(ASK, library, SIMSNAP_CACHE=str(tmp_path))
    assert found.startswith("simsnap cannot capture ODE") and "works with ODE 0.16.2 to" in found


def test_asking_without_a_binding_downloads_nothing(tmp_path):
    program = "from simsnap.engines.ode import compat; compat.GATE"
    assert "no binding of ODE is imported" in output_of(program, SIMSNAP_CACHE=str(tmp_path))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("build", ["debian", "0.16.2"])
def test_the_stored_file_restores_whole_on_an_older_release(build):
    program = "import tests.engines.ode.rig, tests.stored.test_stored as t; "
    program += "t.test_it_restores_whole('ode'); print('whole')"
    assert output_of(program, SIMSNAP_TEST_ODE=build) == "whole"
