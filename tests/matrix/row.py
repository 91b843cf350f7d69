"""A row is one environment as a user has it, and the tests that must pass there."""

import fnmatch
from dataclasses import dataclass, field
from pathlib import Path

import tomllib

ROOT = Path(__file__).parents[2]
ROWS = Path(__file__).with_name("rows")
KINDS = ("version", "suite")


class MatrixError(Exception):
    """A row cannot be read or run. The message says why."""


@dataclass(frozen=True, kw_only=True)
class Row:
    """One `[[row]]` of a file in `rows/`."""

    #: The name of its file, such as `mujoco`.
    group: str
    name: str
    #: `version` or `suite`: the table that it is listed in.
    kind: str
    python: str
    #: Exactly what the user installs, as arguments of `pip install`.
    install: list[str]
    #: The distributions whose versions go into the table.
    report: list[str]
    #: Arguments of pytest.
    tests: list[str]
    ci: bool = False
    #: Installed first, for a package that needs these in order to build.
    before: list[str] = field(default_factory=list)
    #: Environment variables for the install and the tests.
    env: dict[str, str] = field(default_factory=dict)
    #: What the tests show if they pass, as the table says it.
    shows: str = "exact"


def read_rows(folder=ROWS):
    """Every row, in the order of the files."""
    rows = {}
    for file in sorted(folder.glob("*.toml")):
        try:
            found = [
                Row(group=file.stem, **each) for each in tomllib.loads(file.read_text())["row"]
            ]
        except (tomllib.TOMLDecodeError, KeyError, TypeError) as error:
            raise MatrixError(f"{file.name} is not a list of rows: {error}") from error
        for row in found:
            if row.kind not in KINDS:
                raise MatrixError(f"{row.name}: its kind is {row.kind!r}, not one of {KINDS}")
            if rows.setdefault(row.name, row) is not row:
                raise MatrixError(f"{file.name}: there is already a row named {row.name}")
    return list(rows.values())


def select(rows, patterns):
    """The rows whose name or group matches a pattern; all, if there is no pattern."""

    def matches(row, pattern):
        return fnmatch.fnmatchcase(row.name, pattern) or row.group == pattern

    for pattern in patterns:
        if not any(matches(row, pattern) for row in rows):
            raise MatrixError(f"no row matches {pattern!r}; --list shows them")
    return [row for row in rows if not patterns or any(matches(row, each) for each in patterns)]
