"""Uses the page as a person would, and reads what it drew."""

import io

import numpy as np
from matplotlib.image import imread
from playwright.sync_api import expect

PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)


class Tab:
    def __init__(self, page):
        self.page = page
        self.problems = []
        self._home = ""
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", self.problems.append)
        page.on("dialog", self.problems.append)
        page.on("console", self._note_message)
        page.on("request", self._note_request)

    def _note_message(self, message):
        if message.type == "error":
            self.problems.append(message.text)

    def _note_request(self, request):
        if not request.url.startswith((self._home, "data:", "blob:")):
            self.problems.append(request.url)

    def open(self, place):
        url = place if isinstance(place, str) else place.as_uri()
        self._home = url.partition("?")[0]
        self.page.goto(url)
        self.settle()

    def settle(self):
        self.page.wait_for_selector("body[aria-busy=false]")

    def fill(self, selector, text):
        self.page.fill(selector, str(text))
        self.settle()

    def click(self, selector, **options):
        self.page.click(selector, **options)
        self.settle()

    def pick(self, number, **options):
        """Clicks a marker of the timeline."""
        marker = f"#timeline .point >> nth={number}"
        # Plotly clicks what it last saw under the pointer, and looks only every 50 ms.
        self.page.hover(marker, force=True)
        self.page.wait_for_function(
            "(n) => document.getElementById('timeline')._hoverdata?.[0].pointNumber === n",
            arg=number,
        )
        # It must also forget the last click, or it takes the two for a double click.
        self.page.evaluate("document.getElementById('timeline')._mouseDownTime = 0")
        self.click(marker, force=True, **options)

    def compare_with(self, position):
        self.page.select_option("#compared", str(position))
        self.settle()

    def plot(self, path):
        self.fill("#search", path)
        self.click(f'#tree .name:text-is("{path}")')
        self.fill("#search", "")

    def text(self, selector):
        return self.page.inner_text(selector)

    def texts(self, selector):
        return self.page.locator(selector).all_inner_texts()

    def chart(self, name, part="data"):
        """Plotly's traces, or its layout."""
        return self.page.eval_on_selector(f"#{name}", "(chart, part) => chart[part]", part)

    def points(self):
        """The points of the scene by the path that hovering shows, overlay included."""
        found = {}
        for trace in self.chart("drawing"):
            for path, *point in zip(*(trace[key] for key in ("text", *"xyz")), strict=True):
                if point[0] is not None:
                    found.setdefault(path, []).append(point)
        return {path: np.array(points) for path, points in found.items()}

    def zoom(self):
        """How much of the scene is in view: the camera's distance, or the width of a flat one."""
        return self.page.eval_on_selector(
            "#drawing",
            """({ _fullLayout: { scene, xaxis } }) => scene
              ? Math.hypot(...Object.values(scene._scene.getCamera().eye))
              : xaxis.range[1] - xaxis.range[0]""",
        )

    def zoom_in(self):
        """Turns the wheel over the scene, until plotly has taken notice."""
        self.page.hover("#drawing")
        self.page.eval_on_selector(
            "#drawing",
            "(it) => { window.zoomed = new Promise((done) => it.once('plotly_relayout', done)) }",
        )
        self.page.mouse.wheel(0, -300)
        self.page.evaluate("window.zoomed.then(() => null)")

    def coloured_share(self):
        """Of the scene's pixels on the screen: the share that is orange, and any other colour."""
        pixels = imread(io.BytesIO(self.page.locator("#drawing").screenshot()))[..., :3]
        red, green, blue = np.moveaxis(pixels, -1, 0)
        coloured = np.ptp(pixels, axis=-1) > 0.12
        orange = coloured & (red > green) & (green > blue)
        return orange.mean(), (coloured & ~orange).mean()
