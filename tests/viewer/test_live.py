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

SCRIPT = """
import random

def build():
    return {"ball": {"position": (0.0, 0.0)}, "random": random.Random(1)}

def step(sim, t):
    if t == 5000:
        raise ValueError("<b>too far</b>")
    x, y = sim["ball"]["position"]
    sim["ball"]["position"] = (t + 1.0, y + sim["random"].random())
"""


@pytest.fixture
def url(tmp_path):
    (tmp_path / "walk.py").write_text(SCRIPT)
    command = [sys.executable, "-m", "simsnap", "view", "--live", "walk.py:build", "--json"]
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


def test_every_button(url, tab, tmp_path):
    page = tab.page

    def press(button, message):
        page.click(button)
        expect(page.locator("#message")).to_contain_text(message)
        tab.settle()

    def step_to(step):
        page.click("#step")
        expect(page.locator("#now")).to_have_text(f"step {step}")
        tab.settle()

    tab.open(url)
    for step in (1, 2, 3):
        step_to(step)
    press("#save", "Saved step 3")
    page.click("#play")
    expect(page.locator("#now")).not_to_have_text("step 3")
    page.click("#pause")
    expect(page.locator("#play")).to_be_enabled()
    reached = int(tab.text("#now").split()[1])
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
    page.goto("about:blank")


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
