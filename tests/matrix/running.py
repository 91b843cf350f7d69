"""Runs one row in an environment of its own."""

import json
import os
import re
import shlex
import subprocess
import time
from dataclasses import asdict, dataclass, field
from xml.etree import ElementTree

from tests.matrix.row import ROOT, MatrixError

_UV = ROOT / "scripts/uv"
_TEST_TOOLS = ("pytest", "pytest-timeout", "hypothesis")
# These would let a row see packages that it did not install.
_LEAKS = ("PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV")


@dataclass
class Result:
    """How a row went. `failure` is empty if it passed."""

    name: str
    failure: str = ""
    versions: dict[str, str] = field(default_factory=dict)
    seconds: int = 0

    def write(self, logs):
        (logs / f"{self.name}.json").write_text(json.dumps(asdict(self)))

    @classmethod
    def read(cls, logs, name):
        file = logs / f"{name}.json"
        return cls(**json.loads(file.read_text())) if file.exists() else None


class Environment:
    """A new virtual environment in `folder`. All output goes to `log`."""

    def __init__(self, folder, python, variables, log):
        self._folder, self._log = folder, log
        self.python = folder / "bin/python"
        self.variables = {k: v for k, v in os.environ.items() if k not in _LEAKS} | variables
        self.variables["PATH"] = f"{folder / 'bin'}{os.pathsep}{self.variables['PATH']}"
        self.run("making the environment", _UV, "venv", "--clear", "--python", python, folder)

    def run(self, doing, *command, cwd=None):
        """By default outside the checkout, where uv does not find the project's settings."""
        print("$", shlex.join(map(str, command)), file=self._log, flush=True)
        done = subprocess.run(
            command,
            cwd=cwd or self._folder.parent,
            env=self.variables,
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=subprocess.STDOUT,
        )
        if done.returncode != 0:
            raise MatrixError(f"{doing} failed")

    def install(self, doing, *arguments):
        if arguments:
            self.run(doing, _UV, "pip", "install", "--python", self.python, *arguments)

    def versions(self):
        command = [_UV, "pip", "list", "--quiet", "--format", "json", "--python", self.python]
        listed = json.loads(subprocess.check_output(command, cwd=self._folder.parent))
        return {_normalized(each["name"]): each["version"] for each in listed}


def run_row(row, python, simsnap, *, folder, logs, source):
    """`simsnap` is what installs it: a wheel, or with `source` only its dependencies."""
    result, start = Result(row.name), time.monotonic()
    with open(logs / f"{row.name}.log", "w") as log:
        try:
            env = Environment(folder, python, row.env, log)
            result.versions = _install(env, row, simsnap, folder)
            if source:
                env.variables["PYTHONPATH"] = str(ROOT / "src")
            report = folder / "report.xml"
            pytest = (env.python, "-m", "pytest", "-q", "-p", "no:cacheprovider")
            env.run("a test", *pytest, f"--junitxml={report}", *row.tests, cwd=ROOT)
            require_no_missing_engine(report.read_text())
        except MatrixError as error:
            result.failure = str(error)
            print(error, file=log)
    result.seconds = round(time.monotonic() - start)
    result.write(logs)
    return result


def _install(env, row, simsnap, folder):
    env.install("installing what the row needs to build", *row.before)
    env.install("installing the row", *row.install)
    own = env.versions()
    env.install("installing simsnap", *simsnap)
    versions = env.versions()
    require_unmoved(own, versions)
    pins = folder / "pins.txt"
    pins.write_text("".join(f"{name}=={version}\n" for name, version in versions.items()))
    env.install("installing pytest", "--constraints", pins, *_TEST_TOOLS)
    if missing := [name for name in row.report if _normalized(name) not in versions]:
        raise MatrixError(f"the row did not install {', '.join(missing)}")
    return {name: versions[_normalized(name)] for name in row.report}


def require_unmoved(before, after):
    """Raise if a package that the user had is now another version, or gone."""
    moved = [
        f"{name} from {version} to {after.get(name, 'nothing')}"
        for name, version in before.items()
        if after.get(name) != version
    ]
    if moved:
        raise MatrixError(f"installing simsnap moved {', '.join(moved)}")


def require_no_missing_engine(report):
    """Raise if pytest's report has no test that ran, or one skipped for lack of a module."""
    cases = list(ElementTree.fromstring(report).iter("testcase"))
    skips = [skip for case in cases for skip in case.iter("skipped")]
    if any("could not import" in f"{skip.get('message')} {skip.text}" for skip in skips):
        raise MatrixError("a test was skipped because a module is missing")
    if len(skips) == len(cases):
        raise MatrixError("no test ran")


def _normalized(name):
    return re.sub(r"[-_.]+", "-", name).lower()
