"""Learning-curve studies: at which training sizes does a candidate help, and why?"""

from ._learning_curve import learning_curve_study
from .result import Study

__all__ = ["Study", "learning_curve_study"]
