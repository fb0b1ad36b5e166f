"""What a CV estimator was asked to learn, checked and encoded once for all its candidates."""

from copy import copy
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import check_cv

from ...data import Examples, Matrix, Partition, assemble, number_groups
from ...preprocessing import WHOLE_NUMBER, Encodings, TableEncoder
from ...tuning import Fold, every_fold, given_folds
from .._base import BaseDropoutEstimator
from ._candidates import Params
from ._fitting import Candidate

_DEFAULT_BINS = TableEncoder().n_bins


class Problem:
    """`template` is a plain estimator, which knows how to read and weigh the targets."""

    def __init__(
        self, template: BaseDropoutEstimator, table: Any, y: Any, sample_weight: Any, groups: Any
    ) -> None:
        self.template, self.table, self.is_sparse = template, table, sparse.issparse(table)
        template._check_parameters()
        self.loss, targets = template._learn_targets(y, None, False)
        n_rows = table.shape[0]
        # Features come later, as each candidate needs them.
        self.examples = assemble(np.empty((n_rows, 0)), targets, sample_weight)
        self.weighted = self._with_class_weights(template)
        self.groups = None if groups is None else number_groups(groups, n_rows)
        # Weightless rows must not shape the encoding.
        self._encodings = None if self.is_sparse else Encodings(table, self.examples.rows)

    def folds(self, cv: Any, y: Any, groups: Any, seed: int) -> list[Fold]:
        if isinstance(cv, Integral):
            strata = self.template._strata(self.weighted)
            partition = Partition(strata, self.loss.has_labels, self.groups)
            rows = replace(self.weighted, X=self.encoding(0)[1])
            folds = every_fold(rows, partition, seed, int(cv))
        else:
            folds = given_folds(
                check_cv(cv).split(self.table, y, groups),
                self.weighted,
                has_labels=self.loss.has_labels,
            )
        if not folds:
            raise ValueError(
                f"No row can be held out from {len(self.weighted)} sample(s): training keeps at "
                "least one row, a row of every class, and groups whole. Provide more of them."
            )
        return folds

    def encoding(self, n_bins: int) -> tuple[TableEncoder | None, Matrix]:
        return (None, self.table) if self._encodings is None else self._encodings[n_bins]

    def candidate(self, params: Params) -> tuple[Candidate, TableEncoder | None]:
        """Check one candidate's settings, and give it its rows."""
        params = dict(params)
        n_bins = params.pop("n_bins", 0 if self.is_sparse else _DEFAULT_BINS)
        n_pilots = params.pop("n_pilots", 0)
        WHOLE_NUMBER.check("n_bins", n_bins)
        WHOLE_NUMBER.check("n_pilots", n_pilots)
        if self.is_sparse and (n_bins or n_pilots):
            raise ValueError(
                f"param_grid has {n_bins=} and {n_pilots=}, but X is sparse and is not encoded. "
                "Leave both out, or pass a dense table."
            )
        params.setdefault("scale_features", "auto" if self.is_sparse else False)
        if n_pilots and params["scale_features"]:
            raise ValueError(
                f"param_grid has {n_pilots=}, whose work scale_features would undo. Leave "
                "scale_features out: the table is scaled as it is encoded."
            )
        network = clone(self.template).set_params(**params)
        network._check_parameters()
        weighted = self.weighted
        if (class_weight := getattr(network, "class_weight", None)) == "balanced":
            weighted = self.examples  # Each network counts the classes of its own rows only.
        elif hasattr(network, "class_weight"):  # The network will see only class numbers.
            judge = copy(self.template).set_params(class_weight=class_weight)
            weighted = self._with_class_weights(judge)
            network.set_params(class_weight=None)
        encoder, features = self.encoding(n_bins)
        targets, weights = replace(weighted, rows=None).targets_and_weights()
        return Candidate(network, n_pilots, features, targets, weights, self.groups), encoder

    def _with_class_weights(self, estimator: BaseDropoutEstimator) -> Examples:
        return estimator._with_class_weights(self.examples, self.examples).without_weightless_rows()
