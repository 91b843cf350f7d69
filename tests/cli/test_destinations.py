"""No command destroys a file."""

import json
import os
from pathlib import Path

import simsnap
from simsnap.cli import main
from simsnap.manager import read_members

import fsspec
import pytest

SCRIPT = """
def build():
    return {"x": 0}

def step(sim, t):
    sim["x"] += 1
    return sim["x"]
"""
CHECKPOINT = "run/step-0000000001.1.simsnap"
PAGES = ["verify sim.py:build --steps 4 --report {}", "view a.simsnap -o {}"]
CONVERT = "convert a.simsnap {}"
OTHERS_FILES = {
    "notes.txt": "Tuesday",
    "index.html": "<!doctype html>\n<title>How we use simsnap</title><style></style>",
    "package.json": '{"name": "site", "dependencies": {"simsnap": {"version": 1}}}',
    "sofa.json": '{"name": "root", "classname": "Node", "data": []}',
    "named.simsnap": "not what its name says",
    "__init__.py": "",
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"sim.py": SCRIPT, **OTHERS_FILES}.items():
        Path(name).write_text(text)
    sim = {"x": 0}
    with simsnap.SnapshotManager(sim, "run") as manager:
        for sim["x"] in range(3):
            manager.save(sim["x"])
        manager.write_group("group.simsnap")
        manager.write_group("group.json")
    for name in ("a.simsnap", "a.json"):
        simsnap.save(sim).write(name)
    for suffix in (".html", ".simsnap", ".json"):
        Path(f"link{suffix}").symlink_to("sim.py")
        os.link("notes.txt", f"hard{suffix}")
    Path("to-snapshot.html").symlink_to("a.simsnap")
    Path("to-binary.json").symlink_to("a.simsnap")
    Path("to-checkpoint.simsnap").symlink_to(CHECKPOINT)
    os.mkfifo("pipe")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(command, named, capsys):
    before = contents()
    assert main([*command.split(), "--json"]) == 2
    assert named in json.loads(capsys.readouterr().out)["error"]
    assert contents() == before


@pytest.mark.parametrize("command", [*PAGES, CONVERT])
def test_what_simsnap_did_not_write_is_kept(command, capsys):
    links = [path.name for kind in ("link", "hard") for path in Path().glob(f"{kind}.*")]
    for name in ("sim.py", *OTHERS_FILES, *links, "run", "run/.lock", "pipe", "no/such"):
        assert_refused(command.format(name), name, capsys)


@pytest.mark.parametrize("command", PAGES)
def test_a_page_replaces_no_snapshot(command, capsys):
    for name in ("a.simsnap", "a.json", "group.json", CHECKPOINT, "to-snapshot.html"):
        assert_refused(command.format(name), "snapshot, not a page", capsys)


def test_the_default_name_of_a_page_follows_the_rule_too(capsys):
    Path("a.simsnap").rename("index.simsnap")
    assert_refused("view index.simsnap", "index.html", capsys)


def test_a_report_is_refused_before_the_run_and_after_it(capsys):
    Path("writer.py").write_text(SCRIPT + "open('out.html', 'w').write('results')")
    assert_refused("verify writer.py --report sim.py", "sim.py", capsys)
    assert main(["verify", "writer.py", "--steps", "4", "--report", "out.html"]) == 2
    assert Path("out.html").read_text() == "results"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("group.simsnap group.simsnap --step 1", "is the source"),
        ("group.json ./run/../group.json --id 0", "is the source"),
        ("a.simsnap group.simsnap", "group of 3"),
        ("a.simsnap group.json", "group of 3"),
        (f"run {CHECKPOINT}", "checkpoints"),
        (f"a.simsnap {CHECKPOINT}", "checkpoint"),
        ("a.simsnap to-checkpoint.simsnap", "checkpoint"),
        ("a.simsnap to-binary.json", "not a JSON snapshot"),
    ],
)
def test_converting_loses_no_snapshots(arguments, cause, capsys):
    assert_refused(f"convert {arguments}", cause, capsys)


@pytest.mark.slow
@pytest.mark.parametrize("command", [*PAGES, CONVERT, f"{CONVERT}.JSON", "convert run {}.json"])
def test_an_earlier_output_is_replaced_unless_it_is_write_protected(command, capsys):
    command = command.format("out")
    output = Path(command.split()[-1])
    output.touch()  # As mktemp leaves it.
    for _ in range(2):
        before = output.stat().st_ino
        assert main(command.split()) == 0
        assert output.stat().st_ino != before
    capsys.readouterr()
    output.chmod(0o444)
    assert_refused(command, "write-protected", capsys)


def test_a_group_is_compressed_in_place():
    assert main(["convert", "group.simsnap", "group.simsnap", "--compress"]) == 0
    assert [member.snapshot["/.x"] for member in read_members("group.simsnap")] == [0, 1, 2]


def test_the_rule_holds_behind_a_url(tmp_path, capsys):
    place = f"memory://{tmp_path}"
    memory = fsspec.filesystem("memory")
    memory.pipe(f"{place}/notes.txt", b"Tuesday")
    assert_refused(f"convert a.simsnap {place}/notes.txt", "notes.txt", capsys)
    assert_refused(f"run sim.py --steps 1 --dir {place}/notes.txt", "--dir", capsys)
    memory.pipe(f"{place}/.lock", b"Tuesday")
    assert_refused(f"run sim.py --steps 1 --dir {place}", "another program's lock", capsys)
    assert memory.cat(f"{place}/notes.txt") == memory.cat(f"{place}/.lock") == b"Tuesday"
    for _ in range(2):
        assert main(["convert", "run", f"{place}/all.simsnap"]) == 0
    capsys.readouterr()
    assert_refused(f"convert a.simsnap {place}/all.simsnap", "group of 3", capsys)


@pytest.mark.parametrize("command", ["run sim.py --steps 1", "view --live sim.py"])
@pytest.mark.parametrize("place", ["notes.txt", "notes.txt/below", "link.json"])
def test_a_dir_that_is_a_file(command, place, capsys):
    assert_refused(f"{command} --dir {place}", "--dir needs a directory", capsys)
