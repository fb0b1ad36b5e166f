"""Displays in scikit-learn's manner. They take arrays and DataFrames, and need matplotlib."""

from ._coadaptation import CoadaptationDisplay
from ._comparison import ComparisonDisplay
from ._history import HistoryDisplay, MaskChangesDisplay
from ._landscape import LossProfileDisplay, LossSurfaceDisplay
from ._reconstruction import ReconstructionDisplay
from ._study import StudyDisplay

__all__ = [
    "CoadaptationDisplay",
    "ComparisonDisplay",
    "HistoryDisplay",
    "LossProfileDisplay",
    "LossSurfaceDisplay",
    "MaskChangesDisplay",
    "ReconstructionDisplay",
    "StudyDisplay",
]
