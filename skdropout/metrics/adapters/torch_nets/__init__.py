"""Measuring skorch nets. Importing this package imports torch."""

from ._adapter import TorchAdapter

__all__ = ["TorchAdapter"]
