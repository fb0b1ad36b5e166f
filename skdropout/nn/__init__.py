"""NSDropout for your own torch modules. Importing this package imports torch."""
# ruff: noqa: F401

from ._choose_masks import ChooseMasks
from ._loading import with_rows_in_order
from ._module import KeepFeatures, ScaleFeatures, to_module
from ._nsdropout import NSDropout

__all__ = ["ChooseMasks", "NSDropout"]
