"""From a raw table to the features that a network learns best from."""
# ruff: noqa: F401

from ._columns import as_table, take_rows
from ._levels import LevelEncoding
from ._numbers import SOFT_LIMIT, NumberEncoding
from ._table_encoder import WHOLE_NUMBER, Encodings, TableEncoder, encode_together
