"""Random dropout: the masks' statistics, and that training applies those very masks."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from small_problems import ENGINES, make_model, make_untrained

from skdropout.training.kernel import is_kept, mask_key

SEEDS = [0, 1, 2**32, 2**63 - 1, 8_374_652_910_384_756_123]
AXES = ["steps", "sites", "rows", "units"]


def draw(seed, rate, steps=range(48), n_sites=4, n_rows=32, width=64):
    """Whether each unit is kept, with the axes of AXES."""
    positions = np.arange(n_rows * width).reshape(n_rows, width)
    return np.array(
        [
            [is_kept(positions, mask_key(seed, step, site, rate)) for site in range(n_sites)]
            for step in steps
        ]
    )


def standardized(kept, rate):
    return (kept - (1 - rate)) / np.sqrt(rate * (1 - rate))


def assert_standard_normal(scores):
    """Each bound is far enough out that chance alone would break it once in a million tries."""
    assert np.abs(scores).max() < 6.5
    assert abs(scores.mean()) < 5 / np.sqrt(scores.size)
    assert abs(np.mean(scores**2) - 1) < 10 / np.sqrt(scores.size)


@pytest.mark.parametrize("rate", [0.02, 0.2, 0.5, 0.9])
@pytest.mark.parametrize("seed", SEEDS)
def test_every_step_site_row_and_unit_is_dropped_at_the_rate(seed, rate):
    values = standardized(draw(seed, rate), rate)
    for axis in range(len(AXES)):
        slices = np.moveaxis(values, axis, 0).reshape(values.shape[axis], -1)
        assert_standard_normal(slices.sum(axis=1) / np.sqrt(slices.shape[1]))


@pytest.mark.parametrize("axis", range(len(AXES)), ids=AXES)
@pytest.mark.parametrize("rate", [0.2, 0.5])
@pytest.mark.parametrize("seed", SEEDS)
def test_no_two_are_correlated(seed, rate, axis):
    values = standardized(draw(seed, rate), rate)
    slices = np.moveaxis(values, axis, 0).reshape(values.shape[axis], -1)
    scores = slices @ slices.T / np.sqrt(slices.shape[1])
    assert_standard_normal(scores[np.triu_indices(len(scores), 1)])


def test_seeds_and_distant_steps_are_uncorrelated():
    steps = [0, 2**8, 2**16, 2**24, 2**31]
    masks = [mask for seed in SEEDS for mask in standardized(draw(seed, 0.5, steps), 0.5)]
    scores = [np.sum(a * b) / np.sqrt(a.size) for a, b in combinations(masks, 2)]
    assert_standard_normal(np.array(scores))


def test_no_mask_is_a_shifted_copy_of_another():
    masks = standardized(draw(0, 0.5, range(6), n_sites=2, n_rows=128), 0.5).reshape(12, -1)
    spectra = np.fft.rfft(masks)
    at_every_shift = [np.fft.irfft(a * b.conj()) for a, b in combinations(spectra, 2)]
    assert_standard_normal(np.array(at_every_shift) / np.sqrt(masks.shape[1]))


@pytest.mark.parametrize("site", [0, 1])
@pytest.mark.parametrize("rate", [0.2, 0.75])
@pytest.mark.parametrize("engine", ENGINES)
def test_training_zeroes_those_units_and_scales_the_rest(engine, rate, site):
    # On one row, plain SGD moves an output weight by its masked input times the bias's move.
    width = 2000
    hidden, X = ((), np.ones((1, width))) if site == 0 else ((width,), np.ones((1, 1)))
    settings = {"hidden_layer_sizes": hidden, "activation": "logistic", "dropout": rate}
    start = make_untrained("regression", X, [1.0], **settings)
    inputs = X[0] if site == 0 else 1 / (1 + np.exp(-start.coefs_[0][0] - start.intercepts_[0]))

    model = make_model("regression", engine=engine, solver="sgd", max_steps=1, **settings)
    model.set_params(learning_rate_init=1.0).fit(X, [1.0])
    weight_moves = (model.coefs_[-1] - start.coefs_[-1]).ravel()
    factors = weight_moves / (model.intercepts_[-1] - start.intercepts_[-1]) / inputs

    kept = is_kept(np.arange(width), mask_key(model._state.seed, 0, site, rate))
    assert_allclose(factors, kept / (1 - rate), rtol=1e-4)
    assert np.mean(factors == 0) == pytest.approx(rate, abs=4 * np.sqrt(rate * (1 - rate) / width))


@pytest.mark.parametrize("engine", ENGINES)
def test_each_call_to_partial_fit_draws_new_masks(engine):
    X, settings = np.ones((1, 500)), {"solver": "sgd", "momentum": 0.0, "dropout": 0.5}
    model = make_model("regression", hidden_layer_sizes=(), engine=engine, **settings)
    weights = [model.partial_fit(X, [1.0]).coefs_[0].ravel() for _ in range(4)]
    for step, moves in enumerate(np.diff(weights, axis=0), start=1):
        kept = is_kept(np.arange(500), mask_key(model._state.seed, step, 0, 0.5))
        assert np.array_equal(moves != 0, kept)
