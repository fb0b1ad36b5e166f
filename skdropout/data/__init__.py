"""Checking what users pass, handing out rows in chunks, and splitting them."""
# ruff: noqa: F401

from ._columns import Columns
from ._constraints import (
    FLAG,
    SEED,
    Constraint,
    count,
    fraction,
    non_negative,
    number,
    one_of,
    positive,
    seed_from,
)
from ._copies import copies_as_groups
from ._examples import Chunk, Examples, Matrix, to_dense
from ._features import (
    assemble,
    check_columns,
    check_features,
    check_has_target,
    check_numbers,
    check_sample_weight,
    check_targets_match,
    is_polars,
)
from ._labels import check_labels, encode_labels
from ._memory import check_memory
from ._moments import Moments
from ._scaling import FeatureScaling
from ._splitting import Partition, hold_out, number_groups, quantile_bins, stratified_order
