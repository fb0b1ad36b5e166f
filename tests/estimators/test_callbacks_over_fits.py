"""skorch callbacks that stop a fit, or that span several."""

import pickle
import signal
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import numpy as np
import pytest
import skops.io
import torch
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from skorch import callbacks
from small_problems import make_fitted, make_model, make_problem

SCHEDULERS = {
    "StepLR": {"step_size": 2, "gamma": 0.5},
    "ExponentialLR": {"gamma": 0.9, "step_every": "batch"},
    "WarmRestartLR": {"base_period": 2},
    "ReduceLROnPlateau": {"patience": 1, "threshold": 0.9},
    torch.optim.lr_scheduler.OneCycleLR: {"max_lr": 0.1, "total_steps": 25, "step_every": "batch"},
}


def by_partial_fits(model, X, y, n_calls):
    for _ in range(n_calls):
        model = pickle.loads(pickle.dumps(model.partial_fit(X, y)))
    return model


@pytest.mark.parametrize("policy", SCHEDULERS, ids=str)
def test_a_scheduler_carries_on_over_partial_fits_and_saving(policy):
    settings = {"callbacks": [callbacks.LRScheduler(policy, **SCHEDULERS[policy])], "max_iter": 6}
    before = deepcopy(vars(settings["callbacks"][0]))
    whole, X, y = make_fitted("regression", **settings)

    in_parts = by_partial_fits(make_model("regression", **settings), X, y, 6)

    assert whole.history_["learning_rate"].nunique() > 2
    assert_allclose(in_parts.history_["learning_rate"], whole.history_["learning_rate"])
    assert_allclose(in_parts.coefs_[0], whole.coefs_[0], atol=1e-5)
    assert vars(settings["callbacks"][0]) == before


def test_a_schedule_starts_again_on_a_warm_start_or_when_it_changes():
    def halving(gamma=0.5):
        return [callbacks.LRScheduler("StepLR", step_size=1, gamma=gamma)]

    model, X, y = make_fitted("regression", callbacks=halving(), max_iter=2, warm_start=True)
    model.fit(X, y).set_params(callbacks=halving()).partial_fit(X, y)
    model.set_params(callbacks=halving(0.1)).partial_fit(X, y).partial_fit(X, y)
    model.set_params(learning_rate_init=0.02).partial_fit(X, y).partial_fit(X[:4], y[:4])

    expected = [0.01, 0.005, 0.01, 0.005, 0.0025, 0.01, 0.001, 0.02, 0.002 * 4 / 16]
    assert_allclose(model.history_["learning_rate"], expected)


@pytest.mark.parametrize("monitor", ["valid_loss_best", "mse_best"])
def test_a_later_and_worse_model_leaves_the_best_checkpoint_alone(monitor, tmp_path):
    X, y = make_problem("regression")
    scorer = callbacks.EpochScoring("neg_mean_squared_error", False, name="mse")
    checkpoint = callbacks.Checkpoint(monitor, dirname=tmp_path)
    model = by_partial_fits(make_model("regression", callbacks=[scorer, checkpoint]), X, y, 3)
    best = model.coefs_[0]

    model = by_partial_fits(model.set_params(learning_rate_init=3.0), X, y, 2)

    assert model.history_["event_cp"].tolist() == [True, True, True, False, False]
    assert_allclose(torch.load(tmp_path / "params.pt", weights_only=True)["weights.0"], best)


def test_loading_the_best_checkpoint_keeps_the_whole_history(tmp_path):
    X, y = make_problem("regression")
    checkpoint = callbacks.Checkpoint(dirname=tmp_path, load_best=True)
    model = by_partial_fits(make_model("regression", callbacks=[checkpoint]), X, y, 2)
    best = model.predict(X)

    model = by_partial_fits(model.set_params(learning_rate_init=3.0), X, y, 2)

    assert model.history_["n_updates"].tolist() == [3, 6, 9, 12]
    assert_allclose(model.predict(X), best, rtol=1e-6)


class Counter(callbacks.Callback):
    def initialize(self):
        self.count_, self.rows_ = 0, []
        return self

    def on_batch_end(self, net, batch, **_):
        self.rows_ += batch[0].tolist()

    def on_epoch_end(self, net, **_):
        self.count_ += 1
        net.history.record("count", 10 * self.count_ + len(net.history))


def test_counts_and_frozen_layers_carry_on_as_plain_values_without_rows():
    X, y = make_problem("regression")
    model = make_model("regression", callbacks=[Counter(), callbacks.Freezer("weights.0", at=2)])
    first = model.partial_fit(X, y).coefs_

    model = by_partial_fits(model, X, y, 2)

    assert model.history_["count"].tolist() == [11, 22, 33]
    assert_array_equal(model.coefs_[0], first[0])
    assert not np.allclose(model.coefs_[1], first[1])
    assert "rows_" not in repr(model._state.callback_progress)
    saved = skops.io.dumps(model.set_params(callbacks=None))
    [untrusted] = skops.io.get_untrusted_types(data=saved)
    assert untrusted.endswith("DropoutRegressor")


@pytest.mark.parametrize("kind", [callbacks.Checkpoint, callbacks.TrainEndCheckpoint])
def test_a_new_estimator_takes_up_a_checkpoint_with_its_masks(kind, tmp_path):
    options = {"monitor": None} if kind is callbacks.Checkpoint else {}
    checkpoint = kind(dirname=tmp_path, **options)
    settings = {"nsdropout_p": 0.4, "callbacks": [checkpoint, callbacks.LoadInitState(checkpoint)]}
    first, X, _ = make_fitted("multiclass", max_iter=8, **settings)

    second, *_ = make_fitted("multiclass", max_iter=2, learning_rate_init=1e-9, **settings)

    assert_equal(second.nsdropout_masks_, first.nsdropout_masks_)
    assert_allclose(second.predict_proba(X), first.predict_proba(X), atol=1e-6)
    assert second.history_["n_updates"].tolist() == list(range(3, 31, 3))


def stopping_in(hook, n_calls, action=None):
    calls = []

    def method(self, net, **_):
        calls.append(hook)
        if len(calls) == n_calls:
            if action is None:
                raise KeyboardInterrupt
            action()

    return [type("Stop", (callbacks.Callback,), {hook: method})()]


@pytest.mark.parametrize(
    ("hook", "n_calls", "n_updates"),
    [
        ("on_epoch_end", 2, 8),
        ("on_epoch_begin", 2, 5),
        ("on_batch_end", 6, 6),
        ("on_grad_computed", 1, 1),
    ],
)
def test_a_callback_that_raises_keyboard_interrupt_keeps_the_fit(hook, n_calls, n_updates):
    settings = {"learning_rate": "constant", "engine": "torch", "dropout": 0.2}
    expected, *_ = make_fitted("binary", max_steps=n_updates, **settings)

    stopped, *_ = make_fitted("binary", callbacks=stopping_in(hook, n_calls), **settings)

    assert (stopped.n_updates_, stopped.t_) == (n_updates, expected.t_)
    assert stopped.loss_curve_ == expected.loss_curve_
    assert_array_equal(stopped.coefs_[0], expected.coefs_[0])


def test_a_callback_can_stop_a_fit_off_the_main_thread():
    with ThreadPoolExecutor(1) as thread:
        fit = thread.submit(make_fitted, "binary", callbacks=stopping_in("on_epoch_end", 2))

    assert fit.result()[0].n_iter_ == 2


@pytest.mark.parametrize("hook", ["on_epoch_begin", "on_batch_end", "on_epoch_end"])
def test_ctrl_c_inside_a_callback_still_propagates(hook):
    handler = signal.getsignal(signal.SIGINT)
    ctrl_c = stopping_in(hook, 2, lambda: signal.raise_signal(signal.SIGINT))
    model = make_model("binary", callbacks=ctrl_c)

    with pytest.raises(KeyboardInterrupt):
        model.fit(*make_problem("binary"))

    assert not hasattr(model, "coefs_")
    assert signal.getsignal(signal.SIGINT) is handler
