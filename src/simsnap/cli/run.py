"""`simsnap run TARGET --steps N --every K --dir D [--resume]`."""

from __future__ import annotations

import argparse
import signal
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from simsnap.cli.destinations import check_directory
from simsnap.cli.members import warnings_as_lines
from simsnap.cli.output import output_to_stderr, report
from simsnap.formats.places import place_at
from simsnap.manager import EverySeconds, EverySteps, SnapshotManager
from simsnap.manager.directory import CHECKPOINT
from simsnap.model.errors import SnapshotError
from simsnap.targets import Target, resolve

from tqdm import tqdm

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", help="gym:ID, scene.scn, model.xml, model.urdf or file.py:build")
    parser.add_argument("--steps", type=_count, required=True, help="the step to end at")
    parser.add_argument(
        "--every",
        type=_interval,
        default="1000",
        metavar="K",
        help="save every K steps, or with 30s every 30 seconds (default: 1000)",
    )
    parser.add_argument("--dir", required=True, help="where to save: a directory or an fsspec URL")
    parser.add_argument(
        "--resume", action="store_true", help="go on from the latest snapshot there"
    )
    parser.add_argument("--keep", type=_count, metavar="N", help="keep only the last N snapshots")
    parser.add_argument(
        "--exclude", action="append", default=[], metavar="PATH", help="leave out this path"
    )
    parser.add_argument("--compress", action="store_true", help="compress the files with zstd")
    parser.add_argument(
        "--share", action="store_true", help="store what the snapshots have in common once"
    )
    parser.add_argument(
        "--force",
        action="store_true",
        help="resume from another engine version or platform, without the promise of exactness",
    )


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not {text!r}")
    return int(text)


def _interval(text: str) -> EverySteps | EverySeconds:
    try:
        return EverySeconds(float(text[:-1])) if text.endswith("s") else EverySteps(int(text))
    except (ValueError, SnapshotError):
        wanted = "a number of steps such as 100, or of seconds such as 30s"
        raise argparse.ArgumentTypeError(f"expected {wanted}, not {text!r}") from None


def run(arguments: argparse.Namespace) -> int:
    check_directory(arguments.dir)
    damage: dict[str, list[str]] = {}
    with output_to_stderr() if arguments.json else nullcontext():
        resumed_from, step, stopped_by = _run(resolve(arguments.target), arguments, damage)
    finished = step == arguments.steps
    facts = {"step": step, "finished": finished, "resumed_from": resumed_from}
    start = "" if resumed_from is None else f"resumed from step {resumed_from}, "
    end = f"finished at step {step}" if finished else f"stopped at step {step}"
    hint = "" if finished else "; go on with --resume"
    report(arguments, facts | damage, [f"{start}{end}, saved in {arguments.dir}{hint}"])
    return 0 if finished else 128 + stopped_by[0]


def _run(
    target: Target, arguments: argparse.Namespace, damage: dict[str, list[str]]
) -> tuple[int | None, int, list[int]]:
    """The step that it resumed from, the step that it reached, and the signals that came."""
    sim = _call(target, "build", target.build)
    manager = SnapshotManager(
        sim,
        arguments.dir,
        arguments.keep,
        arguments.every,
        exclude=arguments.exclude,
        background=True,
        compress=arguments.compress,
        force=arguments.force,
        share=arguments.share,
    )
    with _deferring_signals() as stopped_by, manager:
        with warnings_as_lines() as found:
            resumed_from = _resume(manager, arguments)
        damage |= found
        step = resumed_from or 0
        if resumed_from is None:
            manager.save(0, now=True)
        with tqdm(initial=step, total=arguments.steps, unit="step", disable=None) as progress:
            saved = step
            while step < arguments.steps and not stopped_by:
                _call(target, f"step {step}", target.step, sim, step)
                step += 1
                progress.update()
                if manager.save(step):
                    saved = step
        if saved != step:
            manager.save(step, now=True)
    return resumed_from, step, stopped_by


def _resume(manager: SnapshotManager, arguments: argparse.Namespace) -> int | None:
    manager.lock()
    # Damaged files count too: a run that has only those must not start again in silence.
    if not any(map(CHECKPOINT.fullmatch, place_at(arguments.dir).names())):
        return None
    if not arguments.resume:
        cause = "holds snapshots already; go on with --resume, or choose another directory"
        raise SnapshotError(cause, arguments.dir)
    step = manager.restore()
    if step > arguments.steps:
        raise SnapshotError(
            f"is at step {step} already, past --steps {arguments.steps}", arguments.dir
        )
    return step


def _call(target: Target, what: str, function: Callable[..., Any], *inputs: Any) -> Any:
    try:
        return function(*inputs)
    except SnapshotError:
        raise
    except Exception as error:
        traceback.print_exc()
        raise SnapshotError(
            f"{what} failed: {type(error).__name__}: {error}", target.name
        ) from error


@contextmanager
def _deferring_signals() -> Iterator[list[int]]:
    """Notes SIGTERM and Ctrl-C, so that the step can finish."""
    received: list[int] = []

    def note(number: int, frame: object) -> None:
        # `timeout` and `uv run` pass one signal on twice, so only insisting means "at once".
        if len(received) >= 2 and number == signal.SIGINT:
            raise KeyboardInterrupt
        received.append(number)

    before = {number: signal.signal(number, note) for number in _STOP_SIGNALS}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)
