"""The documentation's code runs, and its links lead somewhere."""

import doctest
import importlib
import re
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
# By a word in the code, the tools it needs that lag behind the newest Python or scikit-learn.
LAGGING_TOOLS = {"onnx": ["skl2onnx", "onnxruntime"], "imblearn": ["imblearn"]}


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


def skip_without_its_tools(code):
    for word, tools in LAGGING_TOOLS.items():
        for tool in tools if word in code else ():
            pytest.importorskip(tool, exc_type=ImportError)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", read(page)), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def docstring_examples():
    sources = [path for path in sorted(ROOT.glob("skdropout/**/*.py")) if ">>> " in read(path)]
    names = {"skdropout"} | {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        for path in sources
    }
    found = (doctest.DocTestFinder().find(importlib.import_module(name)) for name in sorted(names))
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
    skip_without_its_tools("".join(python_blocks(page)))
    namespace = {"__name__": "__main__"}
    for block in python_blocks(page):
        exec(compile(block, page, "exec"), namespace)


@pytest.mark.usefixtures("scratch_space")
@pytest.mark.parametrize("example", docstring_examples(), ids=lambda example: example.name)
def test_a_docstring_example_gives_what_it_shows(example):
    skip_without_its_tools(example.docstring)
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
