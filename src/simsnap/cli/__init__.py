"""The `simsnap` command.

Each subcommand is a module here with `configure(parser)` and `run(arguments) -> status`.
"""

from __future__ import annotations

import argparse
import importlib
import io
import json
import os
import sys
from collections.abc import Sequence

from simsnap.model.errors import SnapshotError
from simsnap.model.printable import printable

_COMMANDS = {
    "verify": "check that a simulation restores bit for bit, and find out why not",
    "run": "run a simulation with checkpoints, or resume one",
    "show": "print what a snapshot file holds",
    "diff": "list the differences between two snapshots",
    "convert": "rewrite a snapshot file as binary or JSON",
    "view": "look at snapshots, or a running simulation, in a browser",
    "doctor": "list the installed engines, how each is captured, and what is missing",
    "install": "download ODE or SOFA now, for use without a network",
}
_BAD_INPUT = 2
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 success or same, 1 diverged or different, 2 bad input."""
    argv = sys.argv[1:] if argv is None else argv
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name, or the µ of a time, may be missing from the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = _parser(argv[0] if argv else "").parse_args(argv)
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # A reader such as `head` has seen enough; the flush at exit must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (SnapshotError, OSError) as error:
        if arguments.json:
            print(json.dumps({"error": str(error)}))
        print(f"simsnap: {printable(str(error))}", file=sys.stderr)
        return _BAD_INPUT
    except KeyboardInterrupt:
        return _INTERRUPTED
    return status


def _parser(chosen: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="simsnap", description="Save a running simulation and restore it, bit for bit."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, purpose in _COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose)
        if name == chosen:
            module = importlib.import_module(f"{__name__}.{name}")
            module.configure(command)
            command.add_argument("--json", action="store_true", help="machine-readable output")
            command.set_defaults(run=module.run)
    return parser
