import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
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
    pytest.importorskip("sklearn.callback")
    settings, callback = {"engine": engine, "learning_rate": "constant"}, StopAfter(2)
    one_epoch, X, y = make_fitted("regression", max_iter=1, **settings)

    model = make_model("regression", **settings).set_callbacks(callback).fit(X, y)

    assert callback.events == ["setup", "fit", "epoch", "epoch", "teardown"]
    assert model.n_iter_ == 2
    assert_array_equal(callback.predictions[0], one_epoch.predict(X))
    assert_array_equal(callback.predictions[-1], model.predict(X))


def test_scikit_learns_monitor_and_progress_bar_work(capsys):
    provided = pytest.importorskip("sklearn.callback")
    X, y = make_problem("regression")
    monitor = provided.ScoringMonitor(scoring="r2")

    model = make_model("regression", max_iter=3).set_callbacks(monitor).fit(X, y)
    search = GridSearchCV(make_model("regression", max_iter=3), {}, cv=2)
    search.set_callbacks(provided.ProgressBar(max_propagation_depth=None)).fit(X, y)

    assert monitor.get_logs().data_as_pandas["r2"].max() == pytest.approx(model.score(X, y))
    assert "DropoutRegressor" in capsys.readouterr().out
