"""The columns of `cv_results_`, named as GridSearchCV names them."""

from typing import Any

import numpy as np
import pandas as pd

from ...data import Examples
from ...network import Loss
from ...tuning import Blend, Fold
from ._candidates import Params


def summarize(
    all_params: list[Params],
    judged: list[int],
    blend: Blend,
    loss: Loss,
    held: Examples,
    folds: list[Fold],
) -> dict[str, Any]:
    """`blend` covers the candidates at the places `judged`. The others diverged."""
    row_scores = np.full((len(all_params), len(held)), np.nan)
    # A regressor's losses are in units of the targets' variance, which makes this R².
    row_scores[judged] = (0 if loss.classifies else 1) - blend.row_losses
    weights, (_, sample_weight) = np.zeros(len(all_params)), held.targets_and_weights()
    weights[judged] = blend.weights
    starts = np.cumsum([0] + [len(rows) for _, rows in folds[:-1]])
    totals = np.add.reduceat(row_scores * sample_weight, starts, axis=1)
    return {
        "params": all_params,
        "weights": weights,
        "scores": totals.sum(axis=1) / sample_weight.sum(),
        "fold_scores": totals / np.add.reduceat(sample_weight, starts),
    }


def as_frame(summary: dict[str, Any]) -> pd.DataFrame:
    all_params, scores, fold_scores = map(summary.__getitem__, ("params", "scores", "fold_scores"))
    ranks = pd.Series(-scores).rank(method="min", na_option="bottom").astype(int)
    return (
        pd.DataFrame(all_params)
        .add_prefix("param_")
        .assign(
            params=[dict(params) for params in all_params],
            **{f"split{k}_test_score": column for k, column in enumerate(fold_scores.T)},
            mean_test_score=scores,
            std_test_score=fold_scores.std(axis=1),
            rank_test_score=ranks,
            weight=summary["weights"],
        )
    )
