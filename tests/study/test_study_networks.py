"""Studies of this library's estimators."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skdropout import DropoutAutoencoder, DropoutClassifier, DropoutRegressor, metrics
from skdropout.datasets import make_problem

MEASURES = ["weight_norm", "sharpness", "sensitivity", "coadaptation", "dropout_penalty"]
SMALL = {"hidden_layer_sizes": (8, 8), "max_steps": 40, "weight_decay": 0.5}


def test_every_number_equals_that_of_one_fit_by_hand(small_study, data, fits, monkeypatch):
    X, y = data
    model = make_pipeline(StandardScaler(), DropoutClassifier(**SMALL, random_state=0))
    calls = []
    fit = DropoutClassifier.fit
    monkeypatch.setattr(DropoutClassifier, "fit", lambda *args: calls.append(1) or fit(*args))
    study = small_study(model, X, y, param_grid={"dropoutclassifier__dropout": [0.0, 0.5]}, cv=2)
    rows = study.results_.set_index(["candidate", "train_size", "split"])

    assert len(calls) == len(fits) == len(rows) == 8
    for trial in fits:
        row = rows.loc[trial.candidate.label, len(trial.train), trial.split]
        train, test = (X[trial.train], y[trial.train]), (X[trial.test], y[trial.test])
        rate = row["param_dropoutclassifier__dropout"]
        by_hand = clone(model).set_params(dropoutclassifier__dropout=rate).fit(*train)
        expected = {
            "train_score": by_hand.score(*train),
            "test_score": by_hand.score(*test),
            "n_updates": 40,
            "weight_decay": 0.5,
            "generalization_gap": by_hand.score(*train) - by_hand.score(*test),
            "weight_norm": metrics.weight_norm(by_hand, *test),
            "sharpness": metrics.sharpness(by_hand, *train),
            "sensitivity": metrics.sensitivity(by_hand, *test),
            "coadaptation": metrics.coadaptation(by_hand, *test),
            "dropout_penalty": metrics.dropout_penalty(by_hand, *train),
        }
        assert row[list(expected)].to_dict() == expected


HOLDING_OUT = [{"nsdropout_p": 0.25}, {"early_stopping": True}]


@pytest.mark.parametrize("holding_out", [*HOLDING_OUT, HOLDING_OUT[0] | HOLDING_OUT[1]])
@pytest.mark.parametrize("case", ["bare", "nested", "search", "groups", "routed", "zeros", "X_val"])
def test_the_gap_equals_the_gap_scorers_on_the_same_fit(small_study, data, holding_out, case):
    X, y = data
    settings = SMALL | holding_out | {"validation_fraction": 0.3, "learning_rate_init": 0.05}
    network = DropoutRegressor(**settings)
    pipeline = make_pipeline(StandardScaler(), network)
    groups = {"groups": np.arange(100) // 4}
    model, options = {
        "bare": (DropoutClassifier(**settings), {}),
        "nested": (TransformedTargetRegressor(pipeline, transformer=StandardScaler()), {}),
        "search": (GridSearchCV(pipeline, {"dropoutregressor__dropout": [0.1]}, cv=2), {}),
        "groups": (pipeline, groups),
        "routed": (pipeline, groups),
        "zeros": (
            pipeline,
            {"params": {"dropoutregressor__sample_weight": np.arange(100) % 3 > 0}},
        ),
        "X_val": (network, {"params": {"X_val": X[:9], "y_val": y[:9]}}),
    }[case]
    scoring = {"score": None, "gap": metrics.generalization_gap}
    with config_context(enable_metadata_routing=case == "routed"):
        study = small_study(model, X, y, scoring=scoring, measures=(), cv=1, **options)

    assert_allclose(study.results_["generalization_gap"], study.results_["test_gap"], atol=1e-5)
    assert_allclose(study.results_["train_gap"], 0, atol=1e-5)


def test_dropping_one_unit_with_nsdropout_hardly_changes_the_sharpness(small_study):
    X, y = load_digits(return_X_y=True)
    model = DropoutClassifier(hidden_layer_sizes=(100,), max_steps=500, weight_decay=0)
    options = {"train_sizes": [150], "cv": 1, "measures": "sharpness"}
    study = small_study(model, X / 16, y, param_grid={"nsdropout_p": [0, 0.01]}, **options)
    plain, masked = study.results_["sharpness"]

    assert masked == pytest.approx(plain, rel=0.3)


def test_the_table_has_the_decay_that_tuning_chose(small_study, data):
    model = DropoutClassifier(hidden_layer_sizes=(8,))
    scoring = {"accuracy": "accuracy", "decay": lambda model, X, y: model.weight_decay_}
    results = small_study(model, *data, scoring=scoring, cv=1, measures=()).results_

    assert results["weight_decay"].equals(results["test_decay"])
    assert results["weight_decay"].max() > 0


def test_asking_for_a_measure_that_no_candidate_has_is_reported(small_study, data):
    with pytest.warns(UserWarning, match=r"\['sharpness'\] will be left empty"):
        small_study(LogisticRegression(), *data, measures=["sharpness"])


def test_measures_are_empty_for_models_that_are_not_networks(small_study, data):
    models = {
        "network": DropoutClassifier(**SMALL),
        "calibrated": CalibratedClassifierCV(DropoutClassifier(**SMALL), cv=2),
        "mlp": MLPClassifier((8,), tol=1, n_iter_no_change=2),
        "linear": LogisticRegression(),
    }
    results = small_study(models, *data, cv=1).results_.set_index("candidate")

    assert results.drop("linear")[MEASURES].notna().all(axis=None)
    assert results.loc["linear", MEASURES].isna().all(axis=None)
    assert results["generalization_gap"].notna().all()


def test_measures_can_be_chosen_skipped_and_given_options(small_study, data):
    def run(measures):
        model = DropoutClassifier(**SMALL)
        return small_study(model, *data, cv=1, measures=measures).results_.filter(MEASURES)

    assert list(run(())) == []
    assert list(run(["sharpness", "generalization_gap"])) == ["sharpness"]
    assert not run({"coadaptation": {"dropout": 0.9}}).equals(run("coadaptation"))
    assert run({"coadaptation": {"dropout": 0.5}}).equals(run("coadaptation"))


@pytest.mark.parametrize("problem", ["regression", "autoencoder", "rare class"])
def test_curves_are_complete_and_rise_with_size(small_study, problem):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3)) @ rng.normal(size=(3, 12))
    X = X[np.argsort(X[:, 0])] + rng.normal(0, 0.3, size=X.shape)
    options = SMALL | {"hidden_layer_sizes": (16, 4), "max_steps": 400, "learning_rate_init": 0.01}
    options["weight_decay"] = 0
    model, y = {
        "regression": (TransformedTargetRegressor(DropoutRegressor(**options)), X[:, 0] + X[:, 1]),
        "autoencoder": (DropoutAutoencoder(**options), None),
        "rare class": (DropoutClassifier(**options), np.repeat(["a", "b", "c"], [150, 149, 1])),
    }[problem]
    study = small_study(model, X, y, train_sizes=[6, 240])
    small, large = study.summary()["test_score", "mean"]

    assert np.isfinite(study.results_[["train_score", "test_score", *MEASURES]]).all(axis=None)
    assert large > small


def test_dropout_is_found_to_help_on_the_noise_problem(small_study):
    model = DropoutClassifier(
        hidden_layer_sizes=(100, 100),
        solver="sgd",
        momentum=0.9,
        learning_rate="constant",
        learning_rate_init=0.005,
        batch_size=10,
        max_steps=6000,
        weight_decay=0.0,
    )
    X, y = make_problem("noise_10d", 5000, random_state=0)
    grid = {"dropout": [0.0, 0.5]}
    study = small_study(model, X, y, param_grid=grid, train_sizes=[1000], cv=10, measures=())

    assert list(study.compare()["verdict"]) == ["helps"]


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_the_rows_that_a_network_holds_out(small_study, data, fits, routing):
    X, y = data
    groups = np.arange(len(X)) // 4
    network = DropoutRegressor(nsdropout_p=0.25, **SMALL, random_state=0)
    nested = make_pipeline(StandardScaler(), TransformedTargetRegressor(network))
    with config_context(enable_metadata_routing=routing):
        candidates = {"nested": nested, "linear": Ridge()}
        study = small_study(candidates, X, y, groups=groups, cv=2, scoring="r2")

    trial = next(trial for trial in fits if trial.candidate.label == "nested")
    rows = study.results_.set_index(["candidate", "train_size", "split"]).sort_index()
    row = rows.loc["nested", len(trial.train), trial.split]
    scaler = StandardScaler().fit(X[trial.train])
    scores = [
        clone(network)
        .fit(scaler.transform(X[trial.train]), y[trial.train], groups=given)
        .score(scaler.transform(X[trial.test]), y[trial.test])
        for given in (groups[trial.train], None)
    ]
    assert row["test_score"] == pytest.approx(scores[0])
    assert row["test_score"] != pytest.approx(scores[1])
