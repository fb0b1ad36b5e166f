import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks
from small_problems import ENGINES, TASKS, make_model, make_problem

from skdropout import DropoutAutoencoder, DropoutClassifier, DropoutRegressor

CLASSES = [DropoutClassifier, DropoutRegressor, DropoutAutoencoder]
REGULARIZERS = {
    "dropout": 0.2,
    "nsdropout_p": 0.1,
    "penalty_lambda": 0.1,
    "weight_decay": 0.1,
    "max_norm": 3.0,
    "early_stopping": True,
}
SMALL = {"hidden_layer_sizes": (16,), "learning_rate_init": 0.1, "max_steps": 16, "dropout": 0.0}


def estimators():
    for estimator in CLASSES:
        yield estimator()
        for engine in ENGINES:
            yield estimator(engine=engine, **SMALL | REGULARIZERS)
    yield DropoutClassifier(label_smoothing=0.1, **SMALL)


# Some checks train briefly on features near 100.
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(list(estimators()))
def test_scikit_learn_check(estimator, check, request):
    if "check_sample_weight_equivalence" in request.node.name:
        reason = "Random batches, masks and splits treat a repeated row unlike a weighted one."
        request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError))
    check(estimator)


@pytest.mark.parametrize("estimator", CLASSES)
def test_no_tag_hides_a_check(estimator):
    tags = get_tags(estimator())

    assert not any([tags.non_deterministic, tags.no_validation, tags._skip_test])
    assert not any(kind.poor_score for kind in (tags.classifier_tags, tags.regressor_tags) if kind)
    assert tags.requires_fit
    assert tags.input_tags.two_d_array
    assert tags.input_tags.sparse


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("task", TASKS)
def test_in_full_batches_a_weight_is_the_same_as_repeated_rows(task, engine):
    X, y = make_problem(task)
    counts = np.random.default_rng(0).integers(0, 4, len(X))
    repeated = np.repeat(np.arange(len(X)), counts)
    settings = {"batch_size": 1000, "engine": engine, "penalty_lambda": 0.2, "weight_decay": 0.1}

    by_weight = make_model(task, **settings).fit(X, y, sample_weight=counts)
    by_repeat = make_model(task, **settings).fit(X[repeated], None if y is None else y[repeated])
    unweighted = make_model(task, **settings).fit(X, y)

    for ours, theirs in zip(by_weight.coefs_, by_repeat.coefs_, strict=True):
        assert_allclose(ours, theirs, atol=2e-5)
    assert np.abs(by_weight.coefs_[0] - unweighted.coefs_[0]).max() > 0.01
