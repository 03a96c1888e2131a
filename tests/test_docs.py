"""The manual's examples run, its links lead somewhere, and it names everything that is public."""

import doctest
import inspect
import re
import sys
import types
from pathlib import Path

import pytest

import nestfold as nf

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
OPTIONAL = ("distributed", "imblearn", "lightgbm", "optuna", "sksurv", "xgboost")


def python_blocks(page):
    text = page.read_text(encoding="utf-8")
    for block in re.finditer(r"(<!-- not run -->\s*)?^```python\n(.*?)^```", text, re.M | re.S):
        if not block[1]:
            yield "\n" * text.count("\n", 0, block.start(2)) + block[2]  # keeps line numbers


@pytest.mark.parametrize("page", [p for p in PAGES if any(python_blocks(p))], ids=lambda p: p.name)
def test_the_examples_of_a_page_run(page, tmp_path, monkeypatch):
    blocks, script = list(python_blocks(page)), types.ModuleType("__main__")
    for library in OPTIONAL:
        if any(library in block for block in blocks):
            pytest.importorskip(library)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "__main__", script)
    for block in blocks:
        exec(compile(block, page, "exec"), vars(script))


@pytest.mark.parametrize("name", nf.__all__)
def test_a_public_name_is_documented_and_its_examples_hold(name, tmp_path, monkeypatch):
    thing = getattr(nf, name)
    assert thing.__doc__
    assert re.search(rf"`{name}\b", (ROOT / "docs/api.md").read_text(encoding="utf-8"))
    monkeypatch.chdir(tmp_path)
    for examples in doctest.DocTestFinder().find(thing, globs=dict(vars(inspect.getmodule(thing)))):
        assert doctest.DocTestRunner().run(examples).failed == 0


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text(encoding="utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
