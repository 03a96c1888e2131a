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
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
OPTIONAL = ("distributed", "imblearn", "lightgbm", "optuna", "sksurv", "xgboost")


def page_id(page):
    return page.relative_to(ROOT).as_posix()


def python_blocks(page):
    text = page.read_text(encoding="utf-8")
    for block in re.finditer(r"(<!-- not run -->\s*)?^```python\n(.*?)^```", text, re.M | re.S):
        if not block[1]:
            yield "\n" * text.count("\n", 0, block.start(2)) + block[2]  # keeps line numbers


@pytest.mark.parametrize("page", [p for p in PAGES if any(python_blocks(p))], ids=page_id)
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
    assert re.search(rf"`{name}\b", (DOCS / "reference/python.md").read_text(encoding="utf-8"))
    monkeypatch.chdir(tmp_path)
    for examples in doctest.DocTestFinder().find(thing, globs=dict(vars(inspect.getmodule(thing)))):
        assert doctest.DocTestRunner().run(examples).failed == 0


def prose(page):
    """A page without its code blocks, in which a comment would pass for a heading."""
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each relative link as written, with the file and the anchor that it names."""
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        yield link, (page.parent / path).resolve() if path else page.resolve(), anchor


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_links_lead_somewhere(page):
    broken = {
        link
        for link, target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    }
    assert not broken


def test_the_index_lists_every_page():
    index = DOCS / "README.md"
    listed = {index.resolve(), *(target for _, target, _ in links(index))}
    assert [page_id(page) for page in PAGES[1:] if page.resolve() not in listed] == []
