"""The command's report, which has standard output to itself."""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import json
import os
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from simsnap.model.printable import printable
from simsnap.platform.c_library import C_LIBRARY


def report(
    arguments: argparse.Namespace, facts: Any, lines: Iterable[str], indent: int | None = None
) -> None:
    """Print `facts` if `--json` was given, and else `lines`."""
    if arguments.json:
        print(json.dumps(facts, indent=indent, default=dataclasses.asdict))
    else:
        for line in lines:
            print(printable(line))
    sys.stdout.flush()


@contextlib.contextmanager
def output_to_stderr() -> Iterator[None]:
    """Engines and child processes print too, and that must not get into the report."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        C_LIBRARY.fflush(None)
        os.dup2(kept, 1)
        os.close(kept)
