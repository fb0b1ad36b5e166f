"""Cross-validating candidate settings on the training rows."""
# ruff: noqa: F401

from ._blending import Blend, blend, outputs_for
from ._decay import is_outgrown, tune
from ._focus import refocused
from ._folds import Fold, every_fold, given_folds, make_folds
from ._intervals import Calibration, calibrate
