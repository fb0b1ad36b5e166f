"""Finding the repeated rows that oversampling, bootstraps and joins leave in a table."""

import numpy as np
from scipy import sparse

from ._examples import Examples

# With fewer distinct rows than this, the features are simply coarse. New rows will then repeat
# old ones too, so it is fair to judge a model on copies of its training rows.
_LEAST_DISTINCT_ROWS, _LEAST_DISTINCT_SHARE = 50, 0.2


def copies_as_groups(examples: Examples) -> np.ndarray | None:
    """For each row of the float32 `X`, a group that its copies share; None if none is needed."""
    n_rows, n_features = examples.X.shape
    # Integer arithmetic on the bits is exact, so equal rows get equal hashes.
    multipliers = np.random.default_rng(0).integers(2**64, size=n_features, dtype=np.uint64)
    hashes = np.zeros(n_rows, np.uint64)
    for x, _, _, rows in examples.chunks(1):
        if sparse.issparse(x):
            bits = sparse.csr_array((x.data.view(np.uint32), x.indices, x.indptr), x.shape)
        else:
            bits = x.view(np.uint32)
        hashes[rows] = bits @ multipliers
    n_distinct = len(np.unique(hashes[examples.indices]))
    least = max(_LEAST_DISTINCT_ROWS, _LEAST_DISTINCT_SHARE * len(examples))
    return hashes if least <= n_distinct < len(examples) else None
