import pytest
from playwright.sync_api import sync_playwright

from tests.viewer import chromium
from tests.viewer.browsing import Tab


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        path = chromium.executable(playwright)
        with playwright.chromium.launch(executable_path=path, args=chromium.FLAGS) as browser:
            yield browser


@pytest.fixture
def tab(browser):
    """Fails the test if its page throws, logs an error or loads anything from elsewhere."""
    with browser.new_context(viewport={"width": 1400, "height": 800}) as context:
        tab = Tab(context.new_page())
        yield tab
        assert tab.problems == []
