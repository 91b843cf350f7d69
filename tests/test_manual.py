"""The manual's examples run, its links lead somewhere, and the API reference builds."""

import doctest
import inspect
import re
import subprocess
import sys
from pkgutil import resolve_name

import simsnap

import pytest

from tests.conformance import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
PUBLIC = re.findall(r"^::: (\S+)", (ROOT / "docs/api.md").read_text(), re.MULTILINE)


@pytest.mark.slow
@pytest.mark.parametrize("page", ["tutorial", "planning", "resuming", "drift"])
def test_a_page_runs_from_top_to_bottom(page, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL)
    assert any("assert " in block for block in blocks)
    (tmp_path / "page.py").write_text("\n".join(blocks))
    subprocess.run([sys.executable, "page.py"], cwd=tmp_path, check=True)


def test_the_reference_has_every_public_name():
    assert {f"simsnap.{name}" for name in simsnap.__all__} <= set(PUBLIC)


@pytest.mark.parametrize(
    "name", [name for name in PUBLIC if inspect.isfunction(resolve_name(name))]
)
def test_a_public_function_says_all_that_a_caller_needs(name):
    sections = re.findall(r"^(\w+):$", inspect.getdoc(resolve_name(name)), re.MULTILINE)
    assert {"Args", "Returns", "Raises", "Examples"} <= set(sections)


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLIC)
def test_the_examples_in_a_docstring_run(name, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    for test in doctest.DocTestFinder().find(resolve_name(name), name):
        runner.run(test)
    assert runner.failures == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.slow
def test_the_site_builds_with_the_reference(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True)
    page = (tmp_path / "api/index.html").read_text()
    assert [name for name in PUBLIC if f'id="{name}"' not in page] == []
