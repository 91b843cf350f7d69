import subprocess
import sys

import pytest

from tests.conformance import ROOT
from tests.engines.sofa.cases import FOLDER

pytestmark = pytest.mark.slow


def output_of(*arguments, status=0):
    child = subprocess.run([sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True)
    assert child.returncode == status, child.stderr[-3000:]
    return child.stdout.splitlines()


def test_rewinding_to_before_a_cut():
    *runs, verdict = output_of("examples/rewind_sofa_cut.py")
    shallow, deep, rewound, never_cut = (line.partition(": ")[2] for line in runs)
    assert rewound == never_cut
    assert len({shallow, deep, rewound}) == 3
    assert verdict == "the same bytes: True"


def test_the_script_counts_a_list(tmp_path):
    listing = tmp_path / "scenes.tsv"
    listing.write_text("scene\tnote\nfem.scn\ta b\ndense_preconditioner.scn 20 1e-4\nabsent.scn\n")
    lines = output_of("scripts/sofa_scenes.py", listing, "--examples", FOLDER, status=1)
    assert "no such file" in lines[-2]
    assert lines[-1] == "2 of 3 exact: 1 direct, 1 by replay; 0 with trees that differ"


def test_the_command_verifies_a_scene():
    report = output_of("-m", "simsnap", "verify", FOLDER / "joint.scn", "--steps", "40")
    assert any("directly" in line for line in report)
