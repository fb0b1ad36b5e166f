"""A finished study: its table, and the verdicts and forecasts drawn from it."""
# ruff: noqa: F401

from ._study import Study
from ._table import make_table, plain_value
