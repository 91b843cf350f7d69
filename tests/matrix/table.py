"""Writes results into the manual's tables of what works."""

from tests.matrix.row import KINDS, ROOT

PAGE = ROOT / "docs/versions.md"
_START = "<!-- scripts/matrix writes everything below this line. -->\n"
_HEADINGS = {"version": ("Versions", "Row"), "suite": ("Suites", "Suite")}


def merged(page, rows, results):
    """The page with these results. Other rows keep their lines, unless they no longer exist."""
    introduction, _, tables = page.partition(_START)
    lines = {line.split("`")[1]: line for line in tables.splitlines() if line.startswith("| `")}
    by_name = {row.name: row for row in rows}
    lines |= {result.name: _line(by_name[result.name], result) for result in results}
    parts = [introduction, _START]
    for kind in KINDS:
        title, first = _HEADINGS[kind]
        parts.append(f"\n## {title}\n\n| {first} | Python | Installed | Result | In CI |\n")
        parts.append("|---|---|---|---|---|\n")
        parts += (f"{lines[row.name]}\n" for row in rows if row.kind == kind and row.name in lines)
    return "".join(parts)


def _line(row, result):
    installed = ", ".join(f"{name} {version}" for name, version in result.versions.items())
    verdict = f"**{result.failure.splitlines()[0]}**" if result.failure else row.shows
    cells = (f"`{row.name}`", row.python, installed, verdict, "yes" if row.ci else "")
    return f"| {' | '.join(cells)} |"
