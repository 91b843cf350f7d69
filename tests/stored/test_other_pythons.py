"""Files that hold functions, from the first release and from other versions of Python and NumPy."""

import os
import subprocess
import sys
import warnings
from pathlib import Path

import simsnap

import numpy as np
import pytest

from tests.stored.with_code import Task

HERE = Path(__file__).parent
SAVED_AT = 5
PYTHON = "{}.{}".format(*sys.version_info)


def goes_on_exactly(task):
    unbroken = Task()
    expected = [unbroken.step(t) for t in range(SAVED_AT + 9)][SAVED_AT:]
    return [task.step(t) for t in range(SAVED_AT, SAVED_AT + 9)] == expected


def restored(name):
    """A task that has taken the file, and all that the restore warned of."""
    assert not goes_on_exactly(Task())
    task = Task()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        simsnap.restore(task, simsnap.read(HERE / name), force=True)
    return task, " ".join(str(each.message) for each in caught)


@pytest.mark.parametrize(("python", "numpy"), [("3.10", "1.23.0"), ("3.14", "2.5.5")])
def test_another_python_s_file_is_exact_and_the_difference_is_named(python, numpy):
    task, warned = restored(f"code-python{python}.simsnap")
    assert goes_on_exactly(task)
    assert (f"from Python {python} and this is Python {PYTHON}" in warned) == (python != PYTHON)
    sides = f"from NumPy {numpy} and this is NumPy {np.__version__}"
    assert (sides in warned) == (numpy != np.__version__)


def test_the_first_release_s_file_is_exact_or_blames_the_python():
    """It has only a hash of Python 3.11's bytecode for each lambda."""
    if PYTHON == "3.11":
        assert goes_on_exactly(restored("code-1.simsnap")[0])
    else:
        with pytest.raises(simsnap.SnapshotError, match=f"another Python and this is .*{PYTHON}"):
            restored("code-1.simsnap")


def test_a_processor_with_other_features_is_named(tmp_path):
    features = simsnap.save([1]).origin.cpu.split()
    newest = next(each for each in ("X86_V3", "AVX2", "ASIMDHP") if each in features)
    subprocess.run(
        [sys.executable, "-c", "import simsnap; simsnap.save([1]).write('run.simsnap')"],
        cwd=tmp_path,
        env={**os.environ, "NPY_DISABLE_CPU_FEATURES": newest},
        check=True,
    )
    with pytest.warns(simsnap.InexactWarning, match=f"with no .*{newest}.* one with .*{newest}"):
        simsnap.restore([2], simsnap.read(tmp_path / "run.simsnap"))
