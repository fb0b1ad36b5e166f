"""From a raw table to the features that a network learns best from."""

from ._columns import as_table, check_columns, take_rows
from ._levels import LevelEncoding
from ._numbers import SOFT_LIMIT, NumberEncoding
from ._table_encoder import TableEncoder, encode_together

__all__ = [
    "SOFT_LIMIT",
    "LevelEncoding",
    "NumberEncoding",
    "TableEncoder",
    "as_table",
    "check_columns",
    "encode_together",
    "take_rows",
]
