"""The docstrings that the API reference is built from are complete."""

import inspect
import re
import runpy
from importlib import import_module
from pathlib import Path

import pytest

import skdropout

MODULES = runpy.run_path(Path(__file__).parent.parent / "docs" / "conf.py")["PUBLIC_MODULES"]
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in map(import_module, MODULES)
    for name in module.__all__
    if callable(getattr(module, name))
}
FUNCTIONS = {name: member for name, member in PUBLIC.items() if not inspect.isclass(member)}
CLASSES = {name: member for name, member in PUBLIC.items() if inspect.isclass(member)}
METHODS = {
    f"{class_name}.{name}": method
    for class_name, owner in CLASSES.items()
    for name, method in inspect.getmembers(owner, inspect.isroutine)
    if not name.startswith("_") and str(getattr(method, "__module__", "")).startswith("skdropout")
}


def sections(member):
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(member) or "", flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def entries(member, section):
    """The names that a section describes, as in "a, b : int"."""
    lines = re.findall(r"^([\w*][\w*, ]*?)(?: :.*)?$", sections(member).get(section, ""), re.M)
    return {name.strip(" *") for line in lines for name in line.split(",")}


def parameters(member):
    return set(inspect.signature(member).parameters) - {"self"}


def each(members):
    return pytest.mark.parametrize("member", members.values(), ids=members)


def test_every_exported_module_is_in_the_reference():
    exported = [getattr(skdropout, name) for name in skdropout.__all__]

    assert {module.__name__ for module in filter(inspect.ismodule, exported)} <= set(MODULES)


@each(PUBLIC)
def test_has_an_example(member):
    assert ">>> " in sections(member).get("Examples", "")


@each(FUNCTIONS)
def test_a_function_describes_its_parameters_and_result(member):
    assert entries(member, "Parameters") == parameters(member)
    assert "Returns" in sections(member)


@each(CLASSES)
def test_a_class_describes_its_parameters(member):
    # A record that a function returns lists them as attributes.
    assert parameters(member) <= entries(member, "Parameters") | entries(member, "Attributes")
    assert entries(member, "Parameters") <= parameters(member)


@each(METHODS)
def test_a_method_describes_its_options(member):
    assert inspect.getdoc(member)
    assert parameters(member) - {"X", "y"} <= entries(member, "Parameters")


@each({name: owner for name, owner in CLASSES.items() if name.startswith("skdropout.Dropout")})
def test_an_estimator_describes_its_fitted_attributes(member):
    if "param_grid" in parameters(member):
        model = member(param_grid={"max_steps": [1]}, cv=2)
    else:
        model = member(max_steps=1, weight_decay=0)
    model.fit([[0.0], [1.0]] * 4, [0, 1] * 4)

    fitted = {name for name in dir(model) if re.fullmatch(r"[a-z]\w*_", name)}

    assert fitted <= entries(member, "Attributes")
