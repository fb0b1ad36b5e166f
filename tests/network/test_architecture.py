import numpy as np
import pytest
from numpy.testing import assert_equal
from scipy import stats

from skdropout.network import LOSSES, Architecture


def architecture_for(widths, activation, task):
    code_site = (len(widths) - 1) // 2 if task == "reconstruction" else None
    return Architecture(widths, activation, LOSSES[task], code_site)


@pytest.mark.parametrize(
    ("task", "widths", "rates", "expected"),
    [
        ("multiclass", (4, 8, 8, 3), 0.5, [0, 0.5, 0.5]),
        ("multiclass", (4, 8, 8, 3), (0.1, 0, 0.3), [0.1, 0, 0.3]),
        ("regression", (4, 1), 0.5, [0.5]),
        ("reconstruction", (4, 8, 2, 8, 4), 0.5, [0, 0.5, 0, 0.5]),
        ("reconstruction", (4, 8, 2, 8, 4), [0, 0, 0.2, 0], [0, 0, 0.2, 0]),
        ("reconstruction", (4, 2, 4), 0.5, [0.5, 0]),
        ("reconstruction", (4, 4), 0.5, [0.5]),
    ],
)
def test_rates_reach_the_right_sites(task, widths, rates, expected):
    assert_equal(architecture_for(widths, "relu", task).site_rates("dropout", rates), expected)


def test_outputs_and_an_autoencoders_code_are_linear():
    widths = (4, 8, 2, 8, 4)
    assert architecture_for(widths, "tanh", "regression").activations == [*["tanh"] * 3, "identity"]
    assert (
        architecture_for(widths, "tanh", "reconstruction").activations == ["tanh", "identity"] * 2
    )


def test_layers_are_views_that_cover_the_parameters_once():
    architecture = architecture_for((4, 8, 1, 3), "relu", "multiclass")
    parameters = np.zeros(architecture.n_parameters)
    weights, biases, _ = architecture.unflatten(parameters)
    for view in [*weights, *biases]:
        view += 1

    assert [weight.shape for weight in weights] == [(4, 8), (8, 1), (1, 3)]
    assert [len(bias) for bias in biases] == [8, 1, 3]
    assert (parameters == 1).all()


def test_parameters_start_uniform_within_one_over_the_root_of_the_inputs():
    architecture = architecture_for((9, 400, 300), "relu", "regression")
    parameters = architecture.initial_parameters(np.random.default_rng(0))
    weights, biases, _ = architecture.unflatten(parameters)
    for values, bound in zip([*weights, *biases], [1 / 3, 1 / 20] * 2, strict=True):
        assert np.abs(values).max() <= bound
        assert stats.kstest(values.ravel(), stats.uniform(-bound, 2 * bound).cdf).pvalue > 0.001
