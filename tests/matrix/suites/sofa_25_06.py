"""SOFA 25.06, which the row chooses, beside 25.12 in the same cache."""

import dataclasses
import json
import os
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import simsnap
from simsnap.engines.sofa import install

import pytest

from tests.conformance import run, started, suite
from tests.engines.sofa.cases import DIRECT, FOLDER, method, through_a_file
from tests.engines.sofa.plugin.building import compiled, scene_file

# Here one class has all methods for constraints, and solvers count the steps between assemblies.
_EARLIER_SPELLINGS = [
    ("BlockGaussSeidelConstraintSolver", "GenericConstraintSolver"),
    (r'(?s)<PreconditionedMatrixFreeSystem [^>]*Rate="(\d)".*?linearSystem="@system"', "PCG\\1"),
    (r'(?s)<PreconditionedMatrixFreeSystem .*?linearSystem="@system"', "PCG1"),
    (r"PCG(\d)", r'<PCGLinearSolver iterations="3" tolerance="1e-20" update_step="\1"'),
    (r'(?s)assemblingRate=("\d")/>(\s*<WarpPreconditioner)', r"/>\2 update_step=\1"),
]
_FOLDER = tempfile.TemporaryDirectory()


def respelled(name, *more, label=None):
    text, label = (FOLDER / f"{name}.scn").read_text(), label or name
    for old, new in [*_EARLIER_SPELLINGS, *more]:
        text = re.sub(old, new, text)
    path = Path(_FOLDER.name, f"{label}.scn")
    path.write_text(text)
    return dataclasses.replace(DIRECT[name], name=label, build=partial(simsnap.sofa.load, path))


REPLAYED = [respelled("stale_preconditioner"), respelled("warped_preconditioner")]
RESTORED_DIRECTLY = [
    *(respelled(name) for name in ("fem", "friction", "penalty", "joint", "mapping", "removal")),
    *(respelled(name) for name in ("constant_pattern", "multistep", "assembled_contacts")),
    respelled("stale_preconditioner", ('step="7"', 'step="1"'), label="fresh_preconditioner"),
    *(
        respelled(
            "assembled_contacts",
            ("<Generic\\w*Solver", f'\\g<0> resolutionMethod="{way}"'),
            label=way,
        )
        for way in ("UnbuiltGaussSeidel", "NonsmoothNonlinearConjugateGradient")
    ),
]

# The others are compared with an unbroken run below.
_WHOLE_SUITE = ("friction", "joint", "removal", "stale_preconditioner")
TestExact = suite([case for case in RESTORED_DIRECTLY + REPLAYED if case.name in _WHOLE_SUITE])


@pytest.mark.parametrize("case", [*RESTORED_DIRECTLY, *REPLAYED], ids=lambda case: case.name)
def test_only_a_kept_preconditioner_is_replayed(case):
    snap = through_a_file(started(case))
    assert method(snap) == ("replay" if case in REPLAYED else "fields")
    assert ("keeps a preconditioner" in snap.root.get("replay because")) == (case in REPLAYED)


@pytest.mark.parametrize("case", RESTORED_DIRECTLY + REPLAYED, ids=lambda case: case.name)
def test_a_resumed_run_has_the_tree_of_an_unbroken_one(case):
    unbroken, resumed = started(case), case.build()
    simsnap.restore(resumed, through_a_file(unbroken))
    for scene in (unbroken, resumed):
        run(case, scene, case.save_at, 30)
    assert not simsnap.diff(simsnap.save(unbroken), simsnap.save(resumed))


def output(*arguments, status=0, **variables):
    command, environment = [sys.executable, *map(str, arguments)], os.environ | variables
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def test_each_refuses_the_others_files(tmp_path):
    scene = DIRECT["fem"].build()
    newer = simsnap.read(Path(__file__).parents[2] / "stored/sofa-1.simsnap")
    with pytest.raises(simsnap.MismatchError, match=r"from SOFA 25\.12\.00 .* is SOFA 25\.06\.00"):
        simsnap.restore(scene, newer)
    simsnap.save(scene).write(tmp_path / "older.simsnap")
    code = "import simsnap as s, sys; s.restore(s.sofa.load(sys.argv[1]), s.read(sys.argv[2]))"
    files = FOLDER / "fem.scn", tmp_path / "older.simsnap"
    said = output("-c", code, *files, status=1, SIMSNAP_SOFA="25.12")
    assert re.search(r"from SOFA 25\.06\.00 .* is SOFA 25\.12\.00", said)


def test_the_newer_one_refuses_this_ones_plugin(tmp_path):
    folder = str(compiled(tmp_path / "plugin").parent)
    verify = "-m", "simsnap", "verify", scene_file(tmp_path, "HookedGusts"), "--steps", 8
    output(*verify, SOFA_PLUGIN_PATH=folder)
    said = output(*verify, status=2, SOFA_PLUGIN_PATH=folder, SIMSNAP_SOFA="25.12")
    assert "was built for SOFA 25.06.00, and this is SOFA 25.12.00" in said


@pytest.mark.parametrize("variable", ["SOFA_ROOT", "CONDA_PREFIX"])
def test_the_doctor_finds_it_in_the_users_installation(variable):
    DIRECT["fem"].build()
    variables = {"SIMSNAP_SOFA": "", "SOFA_ROOT": "", variable: str(install.find().prefix)}
    report, _ = json.JSONDecoder().raw_decode(
        output("-m", "simsnap", "doctor", "--json", **variables)
    )
    (row,) = (each for each in report["engines"] if each["name"] == "SOFA")
    assert (row["status"], row["version"], row["tier"]) == ("ready", "25.06.00", "native")
