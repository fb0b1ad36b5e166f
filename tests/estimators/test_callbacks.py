import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from skorch import callbacks
from small_problems import ENGINES, fit_and_see_rows, make_fitted, make_model, make_problem

OVERFITS = {"learning_rate_init": 0.05, "learning_rate": "constant", "max_iter": 200}


def test_early_stopping_stops_and_loads_the_best_weights():
    X, y = make_problem("regression")
    stopper = callbacks.EarlyStopping(patience=3, threshold=0, load_best=True)
    model, before = make_model("regression", callbacks=[stopper], **OVERFITS), dict(vars(stopper))

    rows = fit_and_see_rows(model, X, y)

    losses = model.history_["valid_loss"]
    assert len(losses) == losses.argmin() + 1 + 3 < 200
    errors = (model.predict(X) - y)[rows.validation]
    assert np.mean(errors**2) / y[rows.train].var() == pytest.approx(losses.min(), rel=1e-4)
    assert vars(stopper) == before


def test_a_scheduler_replaces_the_built_in_schedule():
    halving = callbacks.LRScheduler("StepLR", step_size=1, gamma=0.5)

    model, *_ = make_fitted("binary", callbacks=[("halving", halving)], max_iter=4)

    assert_allclose(model.history_["learning_rate"], [0.01, 0.005, 0.0025, 0.00125])


def test_a_checkpoint_saves_the_best_epoch(tmp_path):
    checkpoint = callbacks.Checkpoint(dirname=tmp_path)
    settings = OVERFITS | {"max_iter": 20, "n_iter_no_change": 20}

    make_fitted("regression", callbacks=[checkpoint], **settings)
    best, *_ = make_fitted("regression", early_stopping=True, engine="torch", **settings)

    assert best.history_["valid_loss"].argmin() < 19
    saved = torch.load(tmp_path / "params.pt", weights_only=True)
    assert_allclose(saved["weights.0"].numpy(), best.coefs_[0])


@pytest.mark.parametrize("use_caching", [True, False])
@pytest.mark.parametrize(
    ("task", "scoring"),
    [("multiclass", "accuracy"), ("multilabel", "accuracy"), ("regression", "r2")],
)
def test_epoch_scoring_records_the_score_of_the_held_out_rows(task, scoring, use_caching):
    X, y = make_problem(task)
    scorer = callbacks.EpochScoring(scoring, False, name="score", use_caching=use_caching)
    model = make_model(task, callbacks=[scorer], max_iter=4)

    held = fit_and_see_rows(model, X, y).validation

    expected = model.score(X[held], y[held])
    assert model.history_["score"].iloc[-1] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("arrange", [np.float32, np.float64, sparse.csr_array])
@pytest.mark.parametrize("use_caching", [True, False])
@pytest.mark.parametrize("task", ["multiclass", "multilabel", "regression", "reconstruction"])
def test_scoring_without_a_scorer_is_the_estimators_score(task, use_caching, arrange):
    X, y = make_problem(task)
    X = arrange(100 * X)
    given = [
        kind(None, False, name=kind.__name__, use_caching=use_caching)
        for kind in (callbacks.EpochScoring, callbacks.BatchScoring)
    ]
    model = make_model(task, callbacks=given, max_iter=2, scale_features=True)

    held = fit_and_see_rows(model, X, y).validation  # They fill one batch.

    expected = model.score(X[held], None if y is None else y[held])
    assert_allclose(model.history_[["EpochScoring", "BatchScoring"]].iloc[-1], expected, atol=1e-5)


def test_a_callback_can_predict_on_rows_in_the_users_units():
    X, y = make_problem("multiclass")
    X, seen = 1000 + 100 * X, []

    class Predict(callbacks.Callback):
        def on_train_end(self, net, **_):
            seen.append(net.predict_proba(X))

    model = make_model("multiclass", callbacks=[Predict()], scale_features=True).fit(X, y)

    assert_allclose(seen[0], model.predict_proba(X), atol=1e-5)


def test_optuna_prunes_on_the_validation_loss():
    optuna = pytest.importorskip("optuna")
    integration = pytest.importorskip("optuna_integration.skorch")
    study = optuna.create_study(pruner=optuna.pruners.ThresholdPruner(upper=0, n_warmup_steps=2))

    def objective(trial):
        make_fitted("binary", callbacks=[integration.SkorchPruningCallback(trial, "valid_loss")])

    study.optimize(objective, n_trials=1)

    watched, *_ = make_fitted("binary", early_stopping=True)
    assert study.trials[0].state == optuna.trial.TrialState.PRUNED
    reported = list(study.trials[0].intermediate_values.values())
    assert_allclose(reported, watched.history_["valid_loss"][:3], rtol=1e-4)


def test_a_callable_monitor_gets_validation_rows(tmp_path):
    def both_are_best(net):
        return all(net.history[-1, ("train_loss_best", "valid_loss_best")])

    checkpoint = callbacks.Checkpoint(both_are_best, dirname=tmp_path)
    model, *_ = make_fitted("regression", callbacks=[checkpoint], **OVERFITS | {"max_iter": 12})

    losses = model.history_[["train_loss", "valid_loss"]]
    assert model.history_["event_cp"].equals((losses == losses.cummin()).all(axis=1))


def test_reading_a_loss_that_is_not_recorded_says_how_to_get_it():
    class Reader(callbacks.Callback):
        def on_epoch_end(self, net, **_):
            assert net.history[-1, "valid_loss"] > 0

    with pytest.raises(ValueError, match=r"Reader.*'valid_loss'.*X_val.*monitor='valid_loss'"):
        make_fitted("binary", callbacks=[Reader()])
    Reader.monitor = "valid_loss"
    assert "valid_loss" in make_fitted("binary", callbacks=[Reader()], max_iter=1)[0].history_


def test_clipping_caps_the_step():
    settings = {
        "solver": "sgd",
        "max_steps": 1,
        "callbacks": [callbacks.GradientNormClipping(0.01)],
    }

    def parameters(rate):
        model, *_ = make_fitted("binary", learning_rate_init=rate, **settings)
        return np.concatenate([array.ravel() for array in model.coefs_ + model.intercepts_])

    assert np.linalg.norm(parameters(1.0) - parameters(1e-30)) == pytest.approx(0.01, rel=1e-3)


def test_the_progress_bar_counts_batches(capsys, monkeypatch):
    counts = []
    close = callbacks.ProgressBar.on_epoch_end

    def watched_close(bar, net, **arguments):
        counts.append(bar.pbar_.n)
        close(bar, net, **arguments)

    monkeypatch.setattr(callbacks.ProgressBar, "on_epoch_end", watched_close)
    make_fitted("binary", callbacks=[callbacks.ProgressBar()], max_iter=2)

    assert counts == [4, 4]
    assert "0/4" in capsys.readouterr().err


@pytest.mark.parametrize("verbose", [False, True])
def test_only_a_verbose_fit_shows_progress(verbose, capsys):
    make_fitted("binary", verbose=verbose, max_steps=37)

    assert ("37/37" in capsys.readouterr().err) == verbose


class StopAfter:
    """A callback of scikit-learn's kind."""

    def __init__(self, n_epochs):
        self.n_epochs, self.events, self.predictions = n_epochs, [], []

    def setup(self, estimator, context):
        self.events.append("setup")

    def teardown(self, estimator, context):
        self.events.append("teardown")

    def on_fit_task_begin(self, estimator, context):
        self.events.append(context.task_name)

    def on_fit_task_end(self, estimator, context, *, X, fitted_estimator):
        self.predictions.append(fitted_estimator.predict(X))
        return len(self.predictions) >= self.n_epochs


@pytest.mark.parametrize("engine", ENGINES)
def test_scikit_learns_callbacks_see_each_epochs_model_and_can_stop_the_fit(engine):
    # From scikit-learn 1.10 a callback must inherit from FitCallback.
    bases = StopAfter, pytest.importorskip("sklearn.callback").FitCallback
    callback = type("StopAfter", bases, {})(2)
    settings = {"engine": engine, "learning_rate": "constant"}
    one_epoch, X, y = make_fitted("regression", max_iter=1, **settings)

    model = make_model("regression", **settings).set_callbacks(callback).fit(X, y)

    assert callback.events == ["setup", "fit", "epoch", "epoch", "teardown"]
    assert model.n_iter_ == 2
    assert_array_equal(callback.predictions[0], one_epoch.predict(X))
    assert_array_equal(callback.predictions[-1], model.predict(X))


def test_scikit_learns_monitor_and_progress_bar_work(capsys):
    provided = pytest.importorskip("sklearn.callback")
    X, y = make_problem("regression")
    is_renamed = hasattr(provided.ScoringMonitorLog, "train_scores_as_pandas")  # From 1.10.
    monitor = provided.ScoringMonitor(**{"scoring_train" if is_renamed else "scoring": "r2"})

    model = make_model("regression", max_iter=3).set_callbacks(monitor).fit(X, y)
    search = GridSearchCV(make_model("regression", max_iter=3), {}, cv=2)
    search.set_callbacks(provided.ProgressBar(max_propagation_depth=None)).fit(X, y)

    log = monitor.get_logs()
    scores = log.train_scores_as_pandas if is_renamed else log.data_as_pandas
    assert scores["r2"].max() == pytest.approx(model.score(X, y))
    assert "DropoutRegressor" in capsys.readouterr().out
