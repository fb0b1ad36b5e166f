"""The documentation's code runs, its links lead somewhere, and its reference is current."""

import doctest
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import pytest

import skdropout
from skdropout import DropoutAutoencoder, DropoutClassifier, DropoutRegressor

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
ESTIMATORS = [DropoutClassifier, DropoutRegressor, DropoutAutoencoder]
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
    names = [module.name for module in pkgutil.walk_packages(skdropout.__path__, "skdropout.")]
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
    assert doctest.DocTestRunner(verbose=False).run(example).failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", FENCED.sub("", read(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def reference_table(heading):
    """The first two cells of each row in a section of the parameter reference."""
    section = read(ROOT / "docs/parameters.md").split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return dict(re.findall(r"^\| `(.+?)` \| (.+?) \|", section, re.MULTILINE))


def test_the_reference_gives_every_parameter_with_its_default():
    defaults = {}
    for estimator in ESTIMATORS:
        for name, parameter in inspect.signature(estimator).parameters.items():
            defaults.setdefault(name, {})[repr(parameter.default).replace("'", '"')] = None

    documented = reference_table("Parameters")

    assert {name: re.findall("`(.+?)`", cell) for name, cell in documented.items()} == {
        name: list(values) for name, values in defaults.items()
    }


def test_the_reference_gives_every_fitted_attribute():
    model = DropoutClassifier(max_steps=1).fit([[0], [1]], [0, 1])
    fitted = {name for name in dir(model) if re.fullmatch(r"[a-z]\w*_", name)}

    documented = {name for cell in reference_table("Attributes") for name in cell.split("`, `")}

    assert documented == fitted | {"feature_names_in_"}
