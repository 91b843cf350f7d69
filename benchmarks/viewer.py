"""How long a page of many snapshots takes to write, to open, and to answer.

Run as `python -m benchmarks.viewer [TARGET]`. The browser is the tests' headless Chromium.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import simsnap
from simsnap.targets import resolve
from simsnap.viewer.collection import Collection
from simsnap.viewer.page import write_page

from playwright.sync_api import sync_playwright

from tests.viewer import chromium
from tests.viewer.browsing import Tab

# Timed inside the page, from the event to the frame after the last panel is drawn.
ANSWER_TIME = """async ([selector, value]) => {
  const input = document.querySelector(selector);
  const start = performance.now();
  input.value = value;
  for (const name of ["input", "change"]) input.dispatchEvent(new Event(name));
  do await new Promise(requestAnimationFrame); while (document.body.ariaBusy === "true");
  return performance.now() - start;
}"""


def record(target, count, path):
    sim = target.build()
    manager = simsnap.SnapshotManager(sim)
    for t in range(count):
        manager.save(t)
        target.step(sim, t)
    manager.write_group(path)


def browse(page, count):
    positions = [str(count * tenth // 10) for tenth in range(1, 10)]
    actions = {
        "Select a snapshot": ("#selected", positions),
        "Compare with another": ("#compared", positions),
        "Search": ("#search", ["position"[:length] for length in range(1, 9)]),
        "Plot other elements": ("#elements", [f"0-{last}" for last in range(9)]),
    }
    with sync_playwright() as playwright:
        path = chromium.executable(playwright)
        with playwright.chromium.launch(executable_path=path, args=chromium.FLAGS) as browser:
            tab = Tab(browser.new_page())
            start = time.perf_counter()
            tab.open(page)
            print(f"| Open the page | {time.perf_counter() - start:.1f} s |")
            for name, (selector, values) in actions.items():
                times = [tab.page.evaluate(ANSWER_TIME, [selector, value]) for value in values]
                print(f"| {name} | {statistics.median(times):.0f} ms |")


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", nargs="?", default="gym:Ant-v5")
    parser.add_argument("--snapshots", type=int, default=1000)
    arguments = parser.parse_args(argv)
    target, count = resolve(arguments.target), arguments.snapshots
    with tempfile.TemporaryDirectory() as folder:
        group, page = Path(folder, "group.simsnap"), Path(folder, "page.html")
        record(target, count, group)
        start = time.perf_counter()
        write_page(page, target.name, Collection([str(group)]).frames(print), count, {})
        print(f"| {target.name}, {count} snapshots, {page.stat().st_size / 1e6:.0f} MB | Time |")
        print(f"|---|---|\n| Write the page | {time.perf_counter() - start:.1f} s |")
        browse(page, count)


if __name__ == "__main__":
    main()
