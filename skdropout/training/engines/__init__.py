"""What takes the updates: compiled code on the CPU, or skorch on any device."""
# ruff: noqa: F401

from ._engine import Engine, MakeEngine, callbacks_need_validation, choose_engine
