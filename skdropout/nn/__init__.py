"""torch layers. Importing this package imports torch."""

from ._module import KeepFeatures, to_module

__all__ = ["KeepFeatures", "to_module"]
