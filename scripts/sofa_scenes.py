"""Check that each SOFA scene in a list restores exactly, and print the table.

    scripts/uv run python scripts/sofa_scenes.py LIST [--examples DIR] [--search-path DIR]

A line of the list starts with a scene's path; other lines are skipped, so a TSV file and SOFA's
own regression lists both work. All positions and velocities are compared, byte for byte, with a
run that was never saved: in memory, and in a new process from a file. The new process's whole
tree is compared too, after the restore and at the end. Each scene runs in a temporary directory.
"""

import argparse
import contextlib
import hashlib
import logging
import sys
import tempfile
from collections import Counter
from pathlib import Path

import simsnap
from simsnap.platform.worker_process import call_in_new_process
from simsnap.targets.sofa.target import target

# A scene that comes to need a replay has another record of its past if it was resumed.
PAST = ["/.resumed *", "/.edit targets", "/.edits", "/.edit values", "/.digest"]


def listed_scenes(file):
    lines = file.read_text(encoding="utf-8-sig").splitlines()
    firsts = [line.split("\t" if "\t" in line else None)[0] for line in lines if line.strip()]
    names = [name.strip() for name in firsts if not name.startswith("#")]
    return list(dict.fromkeys(name for name in names if name.endswith(".scn")))


def run(scene_target, scene, count):
    digest = hashlib.sha256()
    for t in range(count):
        for values in scene_target.step(scene, t):
            digest.update(values.tobytes())
    return digest.hexdigest()


def continue_from(file, scene_target, count):
    logging.getLogger("simsnap.sofa").setLevel(logging.CRITICAL)
    scene = scene_target.build()
    simsnap.restore(scene, simsnap.read(file))
    simsnap.save(scene).write(file.with_stem("restored"))
    motion = run(scene_target, scene, count)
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
    never_saved = scene_target.build()
    never_saved.step(options.save_at)
    expected = run(scene_target, never_saved, options.steps)

    scene = scene_target.build()
    scene.step(options.save_at)
    snap = simsnap.save(scene)
    if run(scene_target, scene, options.steps) != expected:
        return "unrepeatable", "unrepeatable", "-", "-", "two runs differ without any restore"
    simsnap.restore(scene, snap)
    in_memory = run(scene_target, scene, options.steps)

    file = Path(folder) / f"scene.{options.format}"
    snap.write(file)
    elsewhere = call_in_new_process(continue_from, file, scene_target, options.steps)
    verdicts = ["exact" if each == expected else "DIFFERS" for each in (in_memory, elsewhere)]
    reason = snap.root.get("replay because")
    unequal = tree_differences(file, simsnap.save(never_saved))
    note = "; ".join(filter(None, [reason, *unequal[:3]]))
    return *verdicts, "DIFFER" if unequal else "equal", "replay" if reason else "direct", note


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("list", type=Path)
    parser.add_argument("--examples", type=Path, help="default: examples/ beside the list, or .")
    parser.add_argument("--search-path", type=Path, action="append", default=[])
    parser.add_argument("--save-at", type=int, default=20)
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--format", choices=["simsnap", "json"], default="simsnap")
    options = parser.parse_args()
    beside = options.list.resolve().parent
    examples = options.examples or next(filter(Path.is_dir, [beside / "examples", beside]))
    examples = examples.resolve()
    search_paths = [*map(Path.resolve, options.search_path), examples.parent / "share", examples]
    logging.getLogger("simsnap.sofa").setLevel(logging.CRITICAL)

    names = listed_scenes(options.list)
    if not names:
        parser.error(f"{options.list} names no .scn file")
    width = max(map(len, names))
    line = f"{{:{width}}}  {{:12}}  {{:12}}  {{:6}}  {{:6}}  {{}}".format
    print(line("scene", "in memory", "new process", "trees", "method", "note"))
    counts = Counter()
    for name in names:
        try:
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                row = check(target(str(examples / name), search_paths), options, folder)
        except simsnap.SnapshotError as error:
            row = "error", "error", "-", "-", error.cause.splitlines()[0]
        print(line(name, *row).rstrip(), flush=True)
        counts[row[3] if row[:2] == ("exact", "exact") else "failed"] += 1
        counts["unequal"] += row[2] == "DIFFER"
    print(
        f"{len(names) - counts['failed']} of {len(names)} exact: "
        f"{counts['direct']} direct, {counts['replay']} by replay; "
        f"{counts['unequal']} with trees that differ"
    )
    return bool(counts["failed"] or counts["unequal"])


if __name__ == "__main__":
    sys.exit(main())
