import math

import simsnap
from simsnap.checking.report import Check
from simsnap.cli import main
from simsnap.model.snapshot import Engine, Origin
from simsnap.model.tree import Component, Datum, Link, Node
from simsnap.verification import Report
from simsnap.viewer import page

import numpy as np
import pytest

from tests.viewer.trees import member, page_of, part, snapshot

pytestmark = pytest.mark.slow


def ball(height, **data):
    return snapshot(part("ball", shape="circle", position=(0.0, height), size=0.5), **data)


def test_timeline_tree_search_and_plot(tab, tmp_path):
    members = [
        member(ball(9.0), id=0, step=0),
        member(ball(8.0), id=1, step=10, parent=0, label="fork", metrics={"reward": 2.5}),
        member(ball(7.0), id=2, step=20, parent=1),
        member(ball(1.0, late=3), id=3, step=15, parent=1),
    ]
    tab.open(page_of(tmp_path, *members))
    lines, points = tab.chart("timeline")
    assert (points["x"], points["y"]) == ([0, 10, 20, 15], [0, 0, 0, 1])
    assert lines["x"] == [0, 10, 20, None, 10, 15, None]

    tab.pick(1)
    assert tab.text("#caption") == "step 10, fork · reward = 2.5"
    assert "position [0, 8]" in tab.text("#tree")
    tab.pick(3, modifiers=["Shift"])
    assert tab.texts("#differences .name") == ["/ball.position", "/.late"]

    tab.fill("#search", "BALL si")
    assert tab.texts("#tree .name") == ["/ball.position", "/ball.size"]
    assert tab.texts("#differences .name") == ["/ball.position"]
    tab.plot("/ball.position")
    tab.fill("#elements", "1")
    assert [trace["y"] for trace in tab.chart("plot")] == [[9, 8, 7], [8, 1, None]]
    tab.plot("/ball.size")
    assert tab.chart("plot")[0]["y"] == [0.5] * 3


def test_differences_are_those_of_diff(tab, tmp_path):
    def values(changed):
        x = np.arange(600.0).reshape(200, 3)
        x[150:, 1] = np.nextafter(x[150:, 1], np.inf if changed else x[150:, 1])
        table = np.array([(1, 0.5 + changed)], [("id", "u1"), ("depth", ">f2")])
        return snapshot(
            part("b" if changed else "a", x=1),
            part("kept", "Other" if changed else "Body"),
            part("shuffled", **dict.fromkeys("yx" if changed else "xy", 0)),
            x=x,
            zero=-0.0 if changed else 0.0,
            count=2**62 + changed,
            huge=2**100 + changed,
            mixed=("a", changed),
            table=table,
            wave=1j * changed,
            raw=bytes(999) + bytes([changed]),
            nan=math.nan,
            same=np.ones(999),
        )

    a, b = values(0), values(1)
    tab.open(page_of(tmp_path, a, b))
    shown = dict(zip(*map(tab.texts, ("#differences .name", "#differences .value")), strict=True))
    assert {path.removesuffix("[depth]") for path in shown} == {
        each.path for each in simsnap.diff(a, b)
    }
    assert shown["/.x"] == (
        "50 of 600 differ, first [150, 1] 451 → 451.00000000000006 (1 ulp), largest error 1.14e-13"
    )
    assert shown["/.count"] == f"{2**62} → {2**62 + 1}, error 1"
    assert (tab.texts(".added .name"), tab.texts(".removed .name")) == (["/b"], ["/a"])
    tab.compare_with(0)
    assert tab.text("#differences-note").startswith("none")


def test_names_stay_text(tab, tmp_path):
    name = '</script><img src=x onerror=alert(1)><a href="x">$title %{x} &amp;<!--'
    data = (Datum(name, name, name), Datum.of("position", (1.0, 2.0)))
    body = Component(name, name, data, (Link("link", name, name),))
    snap = simsnap.Snapshot(
        Node("", name, components=(body,)), Origin("", "", (Engine(name, name),))
    )
    tab.open(page_of(tmp_path, member(snap, label=name, tags=(name,), metrics={name: math.nan})))
    assert tab.text("#caption").count(name) == 5
    assert name in tab.page.text_content("#origin-lines")
    assert name in tab.texts("#tree .value")
    for chart in ("timeline", "drawing"):
        tab.page.hover(f"#{chart} .point", force=True)
        label = tab.page.text_content(f"#{chart} .hovertext")
        assert '<img src=x onerror=alert(1)><a href="x">' in label
    assert tab.page.locator("img, a").count() == 0

    Report(1, 0, [Check("run")], notes=[name]).write_page(tmp_path / "report.html", name)
    tab.open(tmp_path / "report.html")
    assert tab.text("h1") == name
    assert f"note: {name}" in tab.text("#notes")


def test_a_thousand_snapshots_share_their_mesh(tab, tmp_path):
    mesh = np.random.default_rng(0).random(20_000)
    path = page_of(tmp_path, *(ball(t / 10, mesh=mesh) for t in range(1000)))
    (tmp_path / "one").mkdir()
    one = page_of(tmp_path / "one", ball(0.0, mesh=mesh))
    assert path.stat().st_size - one.stat().st_size < mesh.nbytes / 2
    tab.open(path)
    tab.fill("#selected", 999)
    assert tab.points()["/ball"][0, 1] == 99.9
    assert tab.chart("plot")[1]["y"] == [t / 10 for t in range(1000)]


def test_what_does_not_fit_is_abridged_and_still_compared(tab, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "ROOM_FOR_FIRST_FRAME", 0)
    monkeypatch.setattr(page, "ROOM_FOR_ALL_FRAMES", 30_000)
    cloud = part("cloud", position=np.arange(1500.0).reshape(-1, 2))
    a, b = (snapshot(cloud, log=np.append(np.zeros(999), last)) for last in (0, 1))
    tab.open(page_of(tmp_path, a, b))
    assert len(tab.points()["/cloud"]) == 750
    assert tab.texts("#differences .name") == ["/.log"]
    assert "abridged" in tab.text("#plot-value")


def test_too_much_for_a_page_is_refused_with_the_remedy(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(page, "_LIMIT", 2000)
    with pytest.raises(AssertionError):
        page_of(tmp_path, *(ball(float(t)) for t in range(100)))
    assert "--every" in capsys.readouterr().err
    assert not (tmp_path / "page.html").exists()


def test_report_marks_the_divergence_on_a_log_scale(tab, tmp_path):
    check = Check("run", 2, errors=[(1, 0.0), (2, 1e-16), (3, 0.5), (4, math.inf)], state=ball(2.0))
    Report(5, 1, [check], expected=ball(1.0)).write_page(tmp_path / "report.html")
    tab.open(tmp_path / "report.html")
    layout, (growth, crosses) = tab.chart("growth", "layout"), tab.chart("growth")
    assert (layout["yaxis"]["type"], layout["shapes"][0]["x0"]) == ("log", 2)
    assert (growth["y"], crosses["x"]) == ([None, 1e-16, 0.5, None], [4])
    assert tab.text("#verdict") == "Diverged at step 2"
    assert tab.texts("#differences .name") == ["/ball.position"]


def test_a_narrow_window_opens_at_the_verdict(tab, tmp_path):
    filler = {f"still{index}": 0 for index in range(60)}
    a, b = (snapshot(**filler, x=x) for x in (1.0, 2.0))
    check = Check("run", 2, errors=[(2, 1.0)], state=b)
    Report(3, 1, [check], expected=a).write_page(tmp_path / "report.html")
    tab.page.set_viewport_size({"width": 380, "height": 600})
    tab.open(tmp_path / "report.html")
    assert tab.page.evaluate("[scrollY, document.documentElement.scrollWidth]") == [0, 380]
    panel, line = (tab.page.locator(each).bounding_box() for each in ("#tree", "#tree .plotted"))
    assert panel["y"] <= line["y"] < panel["y"] + panel["height"]


def test_every_truncated_checkpoint_is_named(tab, tmp_path):
    with simsnap.SnapshotManager({"x": 1.0}, tmp_path / "run") as manager:
        for step in range(4):
            manager.save(step)
    cut = sorted(tmp_path.glob("run/*.simsnap"))[2:]
    for file, length in zip(cut, (0, 100), strict=True):
        file.write_bytes(file.read_bytes()[:length])
    assert main(["view", str(tmp_path / "run"), "-o", str(tmp_path / "page.html")]) == 0
    tab.open(tmp_path / "page.html")
    heading, *lines = tab.text("#message.error").splitlines()
    assert heading == "2 snapshots; 2 left out:"
    assert [line.partition(": ")[0] for line in lines] == list(map(str, cut))


def test_no_two_snapshots_have_one_name(tab, tmp_path):
    places = [(0, None), (160, 0), (160, 0), (200, 2), (200, 3)]
    members = [member(ball(0.0), id=id, step=at, parent=up) for id, (at, up) in enumerate(places)]
    tab.open(page_of(tmp_path, *members))
    assert tab.texts("#compared option")[1:] == [
        *("step 0", "step 160, branch 1", "step 160, branch 2"),
        *("step 200, branch 2, #3", "step 200, branch 2, #4"),
    ]
    assert tab.chart("timeline", "layout")["yaxis"]["ticktext"] == ["branch 1", "branch 2"]


def test_elements_that_are_not_there_are_explained(tab, tmp_path):
    tab.open(page_of(tmp_path, ball(1.0), ball(2.0)))
    for text, note, plotted in [
        ("7", "Elements: 7 is out of range; this value has 0 to 1.", ["[0]", "[1]"]),
        ("1-99", "Elements: 1-99 is out of range", ["[1]"]),
        ("-1", 'Elements: "-1" is not an index or a range', ["[0]", "[1]"]),
        ("0, knee", 'Elements: "knee" is not', ["[0]"]),
    ]:
        tab.fill("#elements", text)
        assert tab.text("#elements-note").startswith(note)
        assert tab.page.is_visible("#plot")
        assert [trace["name"] for trace in tab.chart("plot")] == plotted
    tab.fill("#elements", "1")
    assert tab.page.is_hidden("#elements-note")


@pytest.mark.parametrize(("shape", "depth"), [("circle", ()), ("sphere", (0.0,))])
def test_the_wheels_zoom_lasts_until_a_double_click(shape, depth, tab, tmp_path):
    balls = (part("ball", shape=shape, position=(x, 0.0, *depth), size=0.5) for x in (0, 50, 99))
    tab.open(page_of(tmp_path, *map(snapshot, balls)))
    whole = tab.zoom()
    tab.zoom_in()
    zooms = []
    for position in (1, 2):
        tab.fill("#selected", position)
        zooms.append(tab.zoom())
    assert zooms[1] == pytest.approx(zooms[0]) and zooms[0] < 0.95 * whole
    tab.page.dblclick("#drawing")
    tab.settle()
    assert tab.zoom() == pytest.approx(whole)
