"""Runs a short program in a new interpreter, for what depends on a fresh process."""

import os
import subprocess
import sys
import textwrap

from tests.conformance import ROOT


def run_program(source, *arguments, **environment):
    """The last line that it printed with `say`; PyBullet prints too."""
    prelude = "def say(*words): print('\\nsaid:', *words, flush=True)\n"
    python = [sys.executable, *["-S"] * sys.flags.no_site]  # As scripts/soak-pybullet runs it.
    child = subprocess.run(
        [*python, "-c", prelude + textwrap.dedent(source), *map(str, arguments)],
        cwd=ROOT,
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
    )
    assert child.returncode == 0, child.stderr[-4000:]
    return child.stdout.rpartition("\nsaid: ")[2].partition("\n")[0]
