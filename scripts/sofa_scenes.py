"""Check that each SOFA scene in a list restores exactly, and print the table.

    scripts/uv run python scripts/sofa_scenes.py LIST [--examples DIR] [--search-path DIR]

LIST is a folder of scenes, or a file in which a line starts with a scene's path; other lines are
skipped, so a TSV file and SOFA's own regression lists both work. All positions and velocities are
compared, byte for byte, with a run that was never saved: in memory, and in a new process from a
file. The new process's whole tree is compared too, after the restore and at the end. Each scene
runs in a temporary directory. One that does not move or repeat, or is too slow, is left out, and so
is one in a folder that does not run.
"""

import argparse
import contextlib
import hashlib
import logging
import signal
import sys
import tempfile
from collections import Counter
from pathlib import Path

import simsnap
from simsnap.platform.worker_process import call_in_new_process
from simsnap.targets.sofa.target import target

# A scene that comes to need a replay has another record of its past if it was resumed.
PAST = ["/.resumed *", "/.edit targets", "/.edits", "/.edit values", "/.digest"]


class LeftOut(BaseException):
    """The scene says nothing about restoring. No handler of errors may swallow a time limit."""


@contextlib.contextmanager
def time_limit(seconds):
    def stop(*_):
        raise LeftOut("too slow")

    signal.signal(signal.SIGALRM, stop)
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)


def listed_scenes(file):
    if file.is_dir():
        return sorted(str(each.relative_to(file)) for each in file.rglob("*.scn"))
    lines = file.read_text(encoding="utf-8-sig").splitlines()
    firsts = [line.split("\t" if "\t" in line else None)[0] for line in lines if line.strip()]
    names = [name.strip() for name in firsts if not name.startswith("#")]
    return list(dict.fromkeys(name for name in names if name.endswith(".scn")))


def run(scene_target, scene, count):
    """For each step, the time and a digest of the positions and velocities."""
    motion = []
    for t in range(count):
        time, *states = scene_target.step(scene, t)
        content = b"".join(each.tobytes() for each in states)
        motion.append((time.tobytes(), hashlib.sha256(content).digest()))
    return motion


def continue_from(file, scene_target, count, trees):
    logging.getLogger("simsnap.sofa").setLevel(logging.CRITICAL)
    scene = scene_target.build()
    simsnap.restore(scene, simsnap.read(file))
    if trees:
        simsnap.save(scene).write(file.with_stem("restored"))
    motion = run(scene_target, scene, count)
    if trees:
        simsnap.save(scene).write(file.with_stem("ended"))
    return motion


def tree_differences(file, unbroken_end):
    pairs = {"restored": simsnap.read(file), "ended": unbroken_end}
    return [
        f"{when}: {each.path}"
        for when, wanted in pairs.items()
        for each in simsnap.diff(wanted, simsnap.read(file.with_stem(when)), exclude=PAST)
    ]


def check(scene_target, options, folder):
    """The verdicts in memory, in a new process and on its trees, the method, and a note."""
    try:
        never_saved = scene_target.build()
        whole = run(scene_target, never_saved, options.save_at + options.steps)
    except simsnap.SnapshotError as error:
        if not options.list.is_dir():
            raise
        raise LeftOut("does not run", error.cause.splitlines()[0]) from None
    if len({states for _, states in whole}) == 1:
        raise LeftOut("does not move")
    expected = whole[options.save_at :]

    scene = scene_target.build()
    scene.step(options.save_at)
    snap = simsnap.save(scene)
    if run(scene_target, scene, options.steps) != expected:
        raise LeftOut("unrepeatable", "two runs differ without any restore")
    simsnap.restore(scene, snap)
    in_memory = run(scene_target, scene, options.steps)

    file = Path(folder) / f"scene.{options.format}"
    snap.write(file)
    elsewhere = call_in_new_process(continue_from, file, scene_target, options.steps, options.trees)
    verdicts = ["exact" if each == expected else "DIFFERS" for each in (in_memory, elsewhere)]
    reason = snap.root.get("replay because")
    unequal = tree_differences(file, simsnap.save(never_saved)) if options.trees else []
    note = "; ".join(filter(None, [reason, *unequal[:3]]))
    trees = "DIFFER" if unequal else "equal" if options.trees else "-"
    return *verdicts, trees, "replay" if reason else "direct", note


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("list", type=lambda text: Path(text).resolve())
    parser.add_argument("--examples", type=Path, help="default: examples/ beside the list, or .")
    parser.add_argument("--search-path", type=Path, action="append", default=[])
    parser.add_argument("--save-at", type=int, default=20)
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--format", choices=["simsnap", "json"], default="simsnap")
    parser.add_argument("--trees", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--time-limit", type=int, default=0, help="in seconds, for each scene")
    options = parser.parse_args()
    beside = options.list.parent
    folders = [options.list, beside / "examples", beside]
    examples = options.examples or next(filter(Path.is_dir, folders))
    examples = examples.resolve()
    search_paths = [*map(Path.resolve, options.search_path), examples.parent / "share", examples]
    logging.getLogger("simsnap.sofa").setLevel(logging.CRITICAL)

    names = listed_scenes(options.list)
    if not names:
        parser.error(f"{options.list} names no .scn file")
    width = max(map(len, names))
    line = f"{{:{width}}}  {{:13}}  {{:12}}  {{:6}}  {{:6}}  {{}}".format
    print(line("scene", "in memory", "new process", "trees", "method", "note"))
    counts, left_out = Counter(), Counter()
    for name in names:
        try:
            with (
                tempfile.TemporaryDirectory() as folder,
                contextlib.chdir(folder),
                time_limit(options.time_limit),
            ):
                row = check(target(str(examples / name), search_paths), options, folder)
        except LeftOut as why:
            print(
                line(name, why.args[0], "-", "-", "-", "".join(why.args[1:])).rstrip(), flush=True
            )
            left_out[why.args[0]] += 1
            continue
        except simsnap.SnapshotError as error:
            row = "error", "error", "-", "-", error.cause.splitlines()[0]
        print(line(name, *row).rstrip(), flush=True)
        counts[row[3] if row[:2] == ("exact", "exact") else "failed"] += 1
        counts["unequal"] += row[2] == "DIFFER"
    checked = len(names) - left_out.total()
    if left_out:
        print("left out:", ", ".join(f"{count} {why}" for why, count in left_out.items()))
    print(
        f"{checked - counts['failed']} of {checked} exact: "
        f"{counts['direct']} direct, {counts['replay']} by replay; "
        f"{counts['unequal']} with trees that differ"
    )
    return bool(counts["failed"] or counts["unequal"] or not checked)


if __name__ == "__main__":
    sys.exit(main())
