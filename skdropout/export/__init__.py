"""Exporting fitted models to ONNX. Only a call imports onnx and skl2onnx."""

from ._onnx import register_onnx_converters, to_onnx

__all__ = ["register_onnx_converters", "to_onnx"]
