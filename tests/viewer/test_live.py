import http.client
import json
import signal
import subprocess
import sys
from urllib.parse import urlsplit

import simsnap
from simsnap.targets import resolve

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

SCRIPT = """
import random

def build():
    print("chatter")
    return {"ball": {"position": (0.0, 0.0)}, "random": random.Random(1)}

def endless():
    return build() | {"endless": True}

def step(sim, t):
    if t == 5000 and "endless" not in sim:
        sim["ball"]["position"] = (-1.0, -1.0)
        raise ValueError("<b>too far</b>")
    x, y = sim["ball"]["position"]
    sim["ball"]["position"] = (t + 1.0, y + sim["random"].random())
"""


@pytest.fixture
def url(tmp_path, request):
    (tmp_path / "walk.py").write_text(SCRIPT)
    command = [sys.executable, "-m", "simsnap", "view", "--json", "--live"]
    command += getattr(request, "param", "walk.py:build").split()
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as server:
        try:
            yield json.loads(server.stdout.readline())["url"]
            server.send_signal(signal.SIGINT)
            assert server.wait(60) == 0
        finally:
            server.kill()


def request(url, path, method="POST", **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    connection.request(method, path, headers=headers)
    with connection.getresponse() as response:
        return response.status, response.read()


class Controls:
    def __init__(self, tab):
        self.tab, self.page = tab, tab.page

    def says(self, message):
        expect(self.page.locator("#message")).to_contain_text(message)

    def press(self, button, message):
        self.page.click(button)
        self.says(message)
        self.tab.settle()

    def step_to(self, step):
        for now in range(self.now() + 1, step + 1):
            self.page.click("#step")
            expect(self.page.locator("#now")).to_have_text(f"step {now}")
        self.tab.settle()

    def now(self):
        return int(self.tab.text("#now").split()[1])

    def goes_on(self):
        """Fails unless the run is playing."""
        for _ in range(2):
            expect(self.page.locator("#now")).not_to_have_text(f"step {self.now()}")

    def timeline(self):
        """The step and the branch of each snapshot, then of the present."""
        points = self.tab.chart("timeline")[1]
        return list(zip(points["x"], points["y"], strict=True))


@pytest.fixture
def live(url, tab):
    tab.open(url)
    yield Controls(tab)
    tab.page.goto("about:blank")


def test_every_button(live, tab, tmp_path):
    page, press, step_to = tab.page, live.press, live.step_to
    step_to(3)
    press("#save", "Saved step 3")
    page.click("#play")
    expect(page.locator("#now")).not_to_have_text("step 3")
    page.click("#pause")
    expect(page.locator("#play")).to_be_enabled()
    reached = live.now()
    press("#write", f"step-{reached}.simsnap")
    press("#write", f"step-{reached}-2.simsnap")

    page.fill("#rewind-step", "2")
    press("#rewind", "Rewound to step 2")
    assert tab.points()["/ball"][0, 0] == 2
    assert tab.chart("timeline")[1]["y"] == [0, 0, 0, 1]
    tab.fill("#selected", 1)
    press("#restore", "Loaded step 3")

    page.set_input_files("#file", tmp_path / "walk.py")
    expect(page.locator("#message.error")).to_contain_text("the file")
    assert tab.text("#now") == "step 3"
    page.set_input_files("#file", tmp_path / f"step-{reached}.simsnap")
    expect(page.locator("#now")).to_have_text(f"step {reached}")
    step_to(reached + 1)
    press("#write", f"step-{reached + 1}.simsnap")

    target = resolve(f"{tmp_path}/walk.py:build")
    unbroken = target.build()
    for t in range(reached + 1):
        target.step(unbroken, t)
    ended = simsnap.read(tmp_path / f"step-{reached + 1}.simsnap")
    assert simsnap.diff(simsnap.save(unbroken), ended) == []

    page.fill("#rate", "100000")
    press("#play", "ValueError: <b>too far</b>")
    assert tab.text("#now") == "step 5000"


def test_going_back_keeps_the_stretch_since_the_last_save(live, tab, tmp_path):
    live.step_to(1)
    live.press("#write", "step-1.simsnap")
    live.step_to(3)
    tab.fill("#selected", 1)
    live.press("#restore", "Loaded step 1")
    assert live.timeline() == [(0, 0), (1, 0), (3, 0), (1, 1)]

    live.step_to(3)
    tab.page.fill("#rewind-step", "")
    tab.page.keyboard.type("2\n")
    live.says("Rewound to step 2")
    tab.page.set_input_files("#file", tmp_path / "step-1.simsnap")
    live.says("Loaded step 1 from the file")
    tab.settle()
    assert live.timeline() == [(0, 0), (1, 0), (3, 0), (3, 1), (2, 2), (1, 3), (1, 3)]
    assert tab.texts("#compared option")[3:5] == ["step 3, branch 1", "step 3, branch 2"]

    tab.fill("#selected", 2)
    live.press("#restore", "Loaded step 3")
    assert tab.points()["/ball"][0, 0] == 3


@pytest.mark.parametrize("url", ["walk.py:endless --every 1"], indirect=True)
def test_a_playing_run_goes_on_through_all_that_is_refused(live, tab, tmp_path):
    page = tab.page
    page.fill("#rate", "10")
    page.click("#play")
    live.goes_on()
    page.click("#restore")
    live.says("Load selected: select a saved snapshot")
    live.goes_on()

    simsnap.save([1]).write(tmp_path / "other.simsnap")
    for name, message in (("walk.py", "Load file: the file walk.py"), ("other.simsnap", "list")):
        page.set_input_files("#file", tmp_path / name)
        live.says(message)
        live.goes_on()
        live.says(message)
    for text, message in (("", "whole"), ("999999", "a step from 0 to"), ("2.5", "whole")):
        page.fill("#rewind-step", text)
        page.click("#rewind")
        live.says("Rewind to: enter")
        live.says(message)
    page.fill("#rate", "0")
    page.press("#rate", "Enter")
    live.says("Steps/s: enter a whole number from 1 up")
    live.goes_on()

    before = tab.zoom()
    tab.zoom_in()
    zoomed = tab.zoom()
    live.goes_on()
    assert tab.zoom() == pytest.approx(zoomed, rel=0.03) and zoomed != before

    page.fill("#selected", "2")
    live.goes_on()
    live.press("#restore", "Loaded step 2.")
    assert {branch for _, branch in live.timeline()[:-1]} == {0}


@pytest.mark.parametrize("url", ["walk.py:build --every 1000"], indirect=True)
def test_after_a_step_raises_the_file_holds_what_is_shown(live, tab, tmp_path):
    tab.page.fill("#rate", "100000")
    live.press("#play", "step 5000 raised ValueError")
    assert "after a failed step" in tab.text("#caption")
    live.press("#write", "step-5000.simsnap")
    written = simsnap.read(tmp_path / "step-5000.simsnap")["/ball.position"]
    assert written == tuple(tab.points()["/ball"][0, :2]) == (-1, -1)

    tab.page.fill("#rewind-step", "5000")
    live.press("#rewind", "Rewound to step 5000")
    assert tab.points()["/ball"][0, 0] == 5000


def test_only_its_own_page_can_drive_it(url):
    host, token = urlsplit(url).netloc, urlsplit(url).query
    step = f"/step?{token}"
    refused = [
        request(url, "/step"),
        request(url, "/step?token=wrong"),
        request(url, "/", "GET"),
        request(url, step, Origin="http://other.test"),
        request(url, step, Origin="null"),
        request(url, step, Origin="http://127.0.0.1:1"),
        request(url, step, Host="other.test", Origin="http://other.test"),
        request(url, f"/?{token}", "GET", Host="other.test"),
    ]
    assert {status for status, _ in refused} == {403}
    assert request(url, f"{step}&number=x")[0] == 400
    assert request(url, step, **{"Content-Length": str(2**40)})[0] == 413
    assert request(url, f"/dance?{token}")[0] == 409
    request(url, step, "GET")

    status, news = request(url, step, Origin=f"http://{host}")
    assert status == 200
    assert b'"step":1,"playing":false' in news
