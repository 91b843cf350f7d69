"""`simsnap verify`."""

from __future__ import annotations

import argparse
import json

from simsnap.cli.destinations import check_page
from simsnap.cli.output import output_to_stderr
from simsnap.model.printable import printable
from simsnap.targets import resolve
from simsnap.verification import verify


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("target", help="gym:ID, scene.scn, model.xml, model.urdf or file.py:build")
    add("--steps", type=int, default=300, help="the length of the run (default: 300)")
    add("--save-at", type=int, metavar="STEP", help="default: a quarter of the way in")
    add("--exclude", action="append", default=[], metavar="PATH", help="leave a path out")
    add("--every-step", action="store_true", help="also roll back at each step")
    add("--baseline", action="store_true", help="also try the engine's own recipe")
    add("--report", metavar="PAGE", help="write an HTML page with the error's growth")


def run(arguments: argparse.Namespace) -> int:
    if arguments.report:
        check_page(arguments.report)
    with output_to_stderr():
        target = resolve(arguments.target)
        report = verify(
            target.build,
            target.step,
            arguments.steps,
            save_at=arguments.save_at,
            exclude=arguments.exclude,
            every_step=arguments.every_step,
            baseline=arguments.baseline,
            detours=target.detours,
        )
    if not arguments.json:
        print(f"{printable(target.name)}\n{report}")
    if arguments.report:
        check_page(arguments.report)  # The run itself may have written a file there.
        report.write_page(arguments.report, target.name)
    if arguments.json:
        print(json.dumps({"target": target.name} | report.to_json(), indent=2))
    return 0 if report.exact else 1
