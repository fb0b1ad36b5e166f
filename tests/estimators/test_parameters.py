import re

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from skorch.callbacks import EarlyStopping
from small_problems import TASKS, make_fitted, make_model, make_problem

from skdropout import DropoutAutoencoder, DropoutClassifier, DropoutRegressor, sample_predictions

BAD_VALUES = {
    "hidden_layer_sizes": [(8, 0), (2.5,), "wide", None, -1],
    "activation": ["gelu", None],
    "dropout": [1, -0.1, np.nan, "high", (0.1, 0.1), None],
    "noise": ["normal", None, ["gaussian"]],
    "nsdropout_p": [1.5, (0, 0, 0, 0.2)],
    "nsdropout_mode": ["class"],
    "penalty_lambda": [-1, np.inf],
    "weight_decay": [-1, "none"],
    "output_shrinkage": [1, None],
    "scale_features": ["yes", None],
    "max_norm": [0, np.nan],
    "label_smoothing": [1],
    "class_weight": ["even", {0: -1}, [1, 2]],
    "solver": ["lbfgs"],
    "momentum": [1],
    "beta_1": [-0.1],
    "beta_2": [1],
    "epsilon": [0],
    "learning_rate_init": [0, np.nan, "0.1"],
    "learning_rate": [0.01, "adaptive"],
    "batch_size": [0, 0.5, None],
    "max_iter": [0, 10.0, True],
    "max_steps": [-1],
    "early_stopping": ["yes"],
    "n_iter_no_change": [0],
    "tol": [-1],
    "validation_fraction": [0, 1],
    "warm_start": [None],
    "random_state": [-1, "seed"],
    "verbose": ["loud"],
    "callbacks": [[EarlyStopping], [print]],
    "device": ["gpu", "cuda:99"],
    "engine": ["numba"],
}


def test_every_parameter_has_a_bad_value_to_try():
    assert BAD_VALUES.keys() == DropoutClassifier().get_params().keys()


@pytest.mark.parametrize(
    ("name", "value"), [(name, value) for name, values in BAD_VALUES.items() for value in values]
)
def test_a_bad_parameter_is_stored_and_then_refused_by_name_with_a_cure(name, value):
    model = clone(make_model("binary", **{name: value}))

    with pytest.raises(ValueError, match=re.escape(f"{name}={value!r}")) as error:
        model.fit(*make_problem("binary"))
    assert re.search("must be|[Pp]ass|Give", str(error.value))
    with pytest.raises(NotFittedError):
        model.predict([[0] * 7])


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        ("binary", {"engine": "compiled", "device": "cuda"}, "cannot serve device='cuda'.*'auto'"),
        ("binary", {"engine": "compiled", "callbacks": [EarlyStopping()]}, "callbacks.*'auto'"),
        ("binary", {"class_weight": {"yes": 2}}, r"\['yes'\].*not among the classes"),
        ("binary", {"class_weight": {0: 0, 1: 0}}, "weight of zero.*positive"),
        ("multilabel", {"class_weight": "balanced"}, "multilabel.*sample_weight"),
        ("multilabel", {"nsdropout_mode": "per_class"}, "multilabel.*'shared'"),
    ],
)
def test_parameters_that_do_not_go_together_are_refused(task, settings, message):
    with pytest.raises(ValueError, match=message):
        make_model(task, **settings).fit(*make_problem(task))


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_an_absent_gpu_is_named():
    with pytest.raises(ValueError, match=r"(?s)device='cuda' is not available.*device='cpu'"):
        make_fitted("binary", device="cuda")


@pytest.mark.parametrize("engine", ["compiled", "torch"])
@pytest.mark.parametrize(
    ("n_rows", "widths", "culprit"),
    [
        (50, (10**7, 10**7), r"3,725,\d+\.\d GiB for layers"),
        (10**6, (10**7,), r"149,0\d+\.\d GiB for batches"),
    ],
)
def test_a_fit_too_large_for_memory_is_refused_with_its_size(n_rows, widths, culprit, engine):
    model = make_model("regression", hidden_layer_sizes=widths, batch_size=n_rows, engine=engine)

    with pytest.raises(MemoryError, match=f"{culprit}.*Lower hidden_layer_sizes or batch_size"):
        model.fit(np.zeros((n_rows, 1)), np.zeros(n_rows))


def test_too_many_samples_for_memory_are_refused():
    model, *_ = make_fitted("regression", dropout=0.2)

    with pytest.raises(MemoryError, match=r"7,450\.6 GiB.*Lower n_samples"):
        sample_predictions(model, np.zeros((10**7, 7), bool), n_samples=10**5)


def test_numpy_scalars_serve_as_parameters():
    settings = {"hidden_layer_sizes": [200], "batch_size": 20, "max_iter": 100, "dropout": 0.25}
    as_numpy = {name: np.uint8(value) for name, value in settings.items()}

    model, X, _ = make_fitted("binary", **as_numpy | {"dropout": np.float32(0.25)})

    assert (model.predict_proba(X) == make_fitted("binary", **settings)[0].predict_proba(X)).all()


@pytest.mark.parametrize(
    ("budget", "n_updates", "n_epochs"),
    [({"max_iter": 3}, 12, 3), ({"max_iter": 3, "max_steps": 21}, 21, 6)],
)
def test_an_explicit_budget_is_exact(budget, n_updates, n_epochs):
    model, *_ = make_fitted("binary", batch_size=16, **budget)

    assert (model.n_updates_, model.n_iter_, len(model.history_)) == (n_updates, n_epochs, n_epochs)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(150))
def test_random_shapes_dtypes_and_parameters_give_a_model_or_a_clear_error(seed):
    generator = np.random.default_rng(seed)

    def pick(*options):
        return options[generator.integers(len(options))]

    task, n_rows = pick(*TASKS), pick(1, 2, 3, 5, 17, 60)
    X, y = make_problem(task, n_rows, pick(1, 2, 17), pick(2, 3, 9), seed)
    X = (X * pick(0, 1, 1, 1e-20, 100)).astype(pick("f4", "f8", "i2", "?"), order=pick("C", "F"))
    model = make_model(
        task,
        hidden_layer_sizes=pick((), (1,), (5,), (17, 1, 3)),
        activation=pick("relu", "tanh", "logistic", "identity"),
        dropout=pick(0, 0.3, 0.99),
        nsdropout_p=pick(0, 0, 0.3, 0.99),
        penalty_lambda=pick(0, 2),
        weight_decay=pick(0, 1, "auto"),
        scale_features=pick("auto", True, False),
        max_norm=pick(None, 1e-3),
        solver=pick("adam", "sgd"),
        learning_rate_init=pick(1e-3, 0.1, 1e4),
        batch_size=pick(1, 7, "auto"),
        max_steps=pick(1, 9),
        early_stopping=pick(False, False, True),
        validation_fraction=pick(0.01, 0.2, 0.99),
        engine=pick("compiled", "compiled", "torch"),
    )
    weights = pick(None, generator.random(n_rows) ** 20)
    groups = pick(None, generator.integers(4, size=n_rows))

    def outcome():
        try:
            model.fit(X, y, weights, groups=groups)
        except ValueError as error:
            return str(error)
        predictions = getattr(model, "predict_proba", model.predict)(X.astype(float))
        finite = np.isfinite(predictions).all() and np.isfinite(model.loss_curve_).all()
        return "A model" if finite and len(predictions) == n_rows else "Nonsense"

    assert outcome().startswith(("A model", "Training diverged", "No row can be held out"))


@pytest.mark.parametrize("estimator", [DropoutClassifier, DropoutRegressor, DropoutAutoencoder])
def test_the_layers_go_by_position_and_an_unknown_parameter_names_the_class(estimator):
    assert estimator((5, 3), "tanh").get_params()["hidden_layer_sizes"] == (5, 3)
    with pytest.raises(TypeError, match=f"{estimator.__name__}.*alpha"):
        estimator(alpha=1)
