"""Cross-validating candidate settings on the training rows."""
# ruff: noqa: F401

from ._decay import is_outgrown, tune
from ._folds import make_folds
