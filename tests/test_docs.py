"""Every example in the docs runs, and every link leads somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.once
ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
RUN_MODEL = """
import runpy, shlex, subprocess
from jpviz._cli import main

names = runpy.run_path("model.py", run_name="__main__")

def run_cell(cell):
    from IPython import InteractiveShell
    InteractiveShell.instance(user_ns=names).run_cell(cell).raise_error()

def run_command(line):
    if line.startswith("jpviz "):
        status = main(shlex.split(line, comments=True)[1:])
    else:
        status = subprocess.call(line, shell=True)
    assert status == int(line.partition("# exits with ")[2] or 0), line
"""


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text_of(page), re.MULTILINE | re.DOTALL)


def commands(page):
    """The lines of each shell block that calls jpviz, and whole commands in the prose."""
    scripts = [block for block in blocks(page, "sh") if re.search("^jpviz ", block, re.MULTILINE)]
    lines = "".join(scripts).replace("\\\n", "").splitlines()
    return [*filter(None, lines), *re.findall(r"`(jpviz model\.py:[^`]*)`", text_of(page))]


def script_of(page):
    """All of a page's examples in one process, so that JAX is imported once."""
    lines = [RUN_MODEL]
    lines += [f"run_cell({cell!r})" for cell in blocks(page, "ipython")]
    lines += [f"run_command({line!r})" for line in commands(page)]
    return "\n".join(lines)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "python") or commands(page)],
    ids=lambda page: page.name,
)
def test_the_examples_run_and_print_what_is_shown(page, tmp_path):
    (tmp_path / "model.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    settings = {"COLUMNS": "80", "PYTHONUTF8": "1", "TMPDIR": tmp_path, "IPYTHONDIR": tmp_path}
    done = subprocess.run(
        [sys.executable, "-c", script_of(page)],
        cwd=tmp_path,
        env=os.environ | settings,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    printed = {line.strip() for line in done.stdout.splitlines()}
    for shown in re.findall(r"^```\n\n```text\n(.*?)^```", text_of(page), re.MULTILINE | re.DOTALL):
        assert [line for line in shown.splitlines() if line.strip() not in printed] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", text_of(page), flags=re.DOTALL)
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', prose):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        if anchor and not anchor.startswith("jpviz."):  # `mkdocs build` checks the reference's.
            headings = re.findall(r"^#+ (.*)", text_of(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], link


def test_the_readme_lists_every_page():
    readme, *others = PAGES
    assert [
        page.name for page in others if f"({page.relative_to(ROOT)}" not in text_of(readme)
    ] == []
