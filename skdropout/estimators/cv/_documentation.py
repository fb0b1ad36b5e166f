"""The parts of the two CV estimators' docstrings that are the same."""

from inspect import cleandoc
from typing import TypeVar

Estimator = TypeVar("Estimator", bound=type)

_PARAMETERS = """\
Parameters
----------
param_grid : dict or list of dicts, default=None
    The candidates. None takes a few built-in ones, suited to the table's size. Otherwise, as in
    GridSearchCV, lists of values for the plain estimator's parameters, for the encoder's `n_bins`,
    and for `n_pilots`. A pilot is a small network that trains briefly first; the features that it
    barely uses are then scaled down for the real one. What a grid leaves out has the plain
    estimator's default, 16 bins and no pilot.
cv : int, splitter or list of splits, default=5
    A number gives shuffled, stratified folds that keep groups whole and every class in training.
    More folds are a little more accurate, and slower in proportion. If the splits leave some rows
    out of all training, as time-ordered ones do, the chosen candidates train again on all rows.
n_jobs : int, default=None
    How many networks train at once; -1 uses all cores. They run on threads, unless
    ``joblib.parallel_config`` names another backend. The result is the same.
random_state : int or RandomState, default=None
    Seeds the folds and the networks. Pass an integer for a repeatable fit.
verbose : int, default=0
    Whether to show a progress bar.
device : str or torch.device, default='cpu'
    Where the networks train. They always predict on the CPU."""

_ATTRIBUTES = """\
Attributes
----------
cv_results_ : DataFrame
    A row per candidate: its settings, its out-of-fold ``mean_test_score`` ({score}) with each
    split's, its rank, and its ``weight`` in the ensemble.
best_params_ : dict
    The settings of the candidate with the best score. The ensemble usually beats it.
best_score_ : float
    That score.
estimators_ : list of Pipelines
    The fold networks of the candidates with a weight, each behind its encoder.
weights_ : ndarray of shape (n_estimators,)
    Their weights, which sum to 1.
n_features_in_, feature_names_in_
    As in every scikit-learn estimator."""


def document(estimator: Estimator) -> Estimator:
    """Fill in the class's docstring, where notebooks look."""
    score = "the negated log loss" if hasattr(estimator, "predict_proba") else "R²"
    template, attributes = cleandoc(estimator.__doc__ or ""), _ATTRIBUTES.format(score=score)
    estimator.__doc__ = template.format(parameters=_PARAMETERS, attributes=attributes)
    return estimator
