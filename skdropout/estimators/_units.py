"""Bringing features and targets into the units in which a network trains.

A stream's first batch may be one row, or sorted, so its scale cannot stand for good. Each fit pools
its rows' statistics with the earlier ones, and adjusts the outer layers to the new units.
"""

from dataclasses import replace
from typing import Literal

import numpy as np
from scipy import sparse

from ..data import Columns, Examples, FeatureScaling, Moments
from ..network import ModelState
from ..training import Job

# A column whose scale grows by more than this was hardly seen to vary, so keeping the function
# that the network computes of it would only blow its weights up.
_LARGEST_KEPT_GROWTH = 4
# Nor is it kept if the scale all but vanishes, since the weights would vanish too.
_SMALLEST_KEPT_GROWTH = 1e-3


def with_scaled_features(job: Job, scale_features: bool | Literal["auto"]) -> Job:
    state, train = job.state, job.data.train
    columns = scaling = None
    if scale_features:
        columns = Columns.of(train, state.columns)
        always = scale_features != "auto"
        scaling = columns.scaling(always=always, keep_zeros=sparse.issparse(train.X))
    if state.scaling and scaling:
        state = _with_new_scaling(state, state.scaling, scaling)
    elif state.n_updates and (state.scaling or scaling):
        raise ValueError(
            f"Training cannot resume with {scale_features=}: the model has learned from "
            f"{'scaled' if state.scaling else 'unscaled'} features. Restore the earlier "
            "scale_features, or start afresh with fit and warm_start=False."
        )

    scaled = train.for_training(scaling)

    def converted(rows: Examples | None) -> Examples | None:
        if rows is None or rows.X is not train.X:
            return rows and rows.for_training(scaling)
        return replace(rows, X=scaled.X, scaling=scaled.scaling, limits_targets=True)

    data = job.data._replace(
        train=scaled,
        reference=converted(job.data.reference),
        validation=converted(job.data.validation),
    )
    return job._replace(state=replace(state, columns=columns, scaling=scaling), data=data)


def _with_new_scaling(state: ModelState, old: FeatureScaling, new: FeatureScaling) -> ModelState:
    """The model that computes from features scaled by `new` what `state` does from `old`."""
    growth = new.scale / old.scale
    shift = (new.center - old.center) / old.scale
    is_kept = (growth > _SMALLEST_KEPT_GROWTH) & (growth < _LARGEST_KEPT_GROWTH)
    is_kept &= old.high > old.low
    growth, shift = np.where(is_kept, growth, 1), np.where(is_kept, shift, 0)
    if state.architecture.code_site is None:
        state = replace(state, parameters=state.parameters.copy())
    else:  # An autoencoder's outputs are in the features' units.
        state = state.with_scaled_outputs(1 / growth, -shift / growth)
    weights, biases, _ = state.unmasked_network()
    biases[0][...] += shift @ state.masked_network().weights[0]
    weights[0][...] *= growth[:, None]
    return state


def with_standard_targets(job: Job) -> Job:
    state, (train, _, validation, _), loss = job.state, job.data, job.state.architecture.loss
    old, new = state.targets, Moments(len(train), *train.target_moments).pooled_with(state.targets)
    if old.total_weight:
        (old_factor, old_offset), (factor, offset) = map(loss.output_units, (old, new))
        ratio = np.where(old.variance > 0, old_factor / factor, 1)
        state = state.with_scaled_outputs(ratio, (old_offset - offset) / factor)
    scale, center = loss.target_units(new)

    def standardized(rows: Examples) -> Examples:
        return replace(rows, targets=((rows.targets - center) / scale).astype(np.float32))

    data = job.data._replace(
        train=standardized(train), validation=validation and standardized(validation)
    )
    return job._replace(state=replace(state, targets=new), data=data)
