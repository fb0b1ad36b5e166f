"""Sphinx's settings. From the repository's root: sphinx-build -W docs build/site"""

import shutil
from importlib import import_module
from pathlib import Path

import skdropout

project = "skdropout"
release = skdropout.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = False
html_static_path = ["_static"]
html_css_files = ["layout.css"]
templates_path = ["_templates"]
exclude_patterns = ["_api.md"]  # reference.md includes it.

myst_heading_anchors = 4  # The same anchors as on GitHub.
smartquotes_action = "D"  # Only dashes: values such as 'auto' keep their straight quotes.
toc_object_entries_show_parents = "hide"
default_role = "literal"
autodoc_typehints = "none"  # The docstrings give the types.
autosummary_generate = ["_api.md"]
napoleon_use_param = napoleon_use_rtype = False
napoleon_custom_sections = [("Attributes", "params_style")]

PUBLIC_MODULES = [
    "skdropout",
    "skdropout.metrics",
    "skdropout.inspection",
    "skdropout.plotting",
    "skdropout.nn",
    "skdropout.datasets",
]


SECTION = """\
## {module}

```{{eval-rst}}
.. automodule:: {module}

.. autosummary::
   :toctree: api
   :nosignatures:

   {names}
```
"""


def write_api_index(app, config):
    """List each public module's `__all__`, so that autosummary writes a page for every name."""
    sections, listed = [], set()
    for module in map(import_module, PUBLIC_MODULES):
        members = {name: getattr(module, name) for name in module.__all__}
        new = {name: m for name, m in members.items() if callable(m) and m not in listed}
        listed.update(new.values())
        sections.append(SECTION.format(module=module.__name__, names="\n   ".join(new)))
    shutil.rmtree(Path(app.srcdir, "api"), ignore_errors=True)  # Pages of names that are gone.
    Path(app.srcdir, "_api.md").write_text("\n".join(sections), encoding="utf-8")


def skip_member(app, what, name, member, skip, options):
    """Show only our own methods. Each class's docstring lists its attributes."""
    is_ours = callable(member) and str(getattr(member, "__module__", "")).startswith("skdropout")
    return skip or not is_ours


def setup(app):
    app.connect("config-inited", write_api_index)
    app.connect("autodoc-skip-member", skip_member)
