"""The documentation's code runs, and its links lead somewhere."""

import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import pytest

import skdropout

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def read(page):
    return page.read_text(encoding="utf-8")


def python_blocks(page):
    """Each block, padded so that a traceback gives its line in the page."""
    text = read(page)
    return [
        "\n" * text.count("\n", 0, block.start(2)) + block[2]
        for block in FENCED.finditer(text)
        if block[1] == "python"
    ]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", read(page)), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def docstring_examples():
    modules = pkgutil.walk_packages(skdropout.__path__, "skdropout.")
    names = ["skdropout", *(module.name for module in modules)]
    found = (doctest.DocTestFinder().find(importlib.import_module(name)) for name in names)
    return [test for tests in found for test in tests if test.examples]


@pytest.fixture
def scratch_space(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    yield
    plt.close("all")


@pytest.mark.usefixtures("scratch_space")
@pytest.mark.parametrize("page", list(filter(python_blocks, PAGES)), ids=lambda page: page.name)
def test_the_code_on_a_page_runs(page):
    namespace = {"__name__": "__main__"}
    for block in python_blocks(page):
        exec(compile(block, page, "exec"), namespace)


@pytest.mark.usefixtures("scratch_space")
@pytest.mark.parametrize("example", docstring_examples(), ids=lambda example: example.name)
def test_a_docstring_example_gives_what_it_shows(example):
    # A reader has imported what the docstring describes, and nothing else from its module.
    example.globs = {
        name: example.globs[name] for name in example.name.split(".")[-2:] if name in example.globs
    }
    example.globs["__name__"] = "__main__"
    assert doctest.DocTestRunner(verbose=False).run(example).failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", FENCED.sub("", read(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
