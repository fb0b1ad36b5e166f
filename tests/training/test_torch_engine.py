"""What the torch engine does for a device's sake, as far as a CPU can show it."""

from unittest.mock import patch

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from scipy import sparse
from skorch import callbacks
from small_problems import ONE_TASK_PER_LOSS, make_model, make_problem, make_weights

from skdropout.data import Examples
from skdropout.network import NOISES
from skdropout.training.engines import _skorch, _torch_batches


@pytest.mark.parametrize("arrange", [np.float32, sparse.csr_array])
@pytest.mark.parametrize("task", ONE_TASK_PER_LOSS)
def test_rows_that_do_not_fit_on_the_device_train_the_same_model(task, arrange, monkeypatch):
    X, y = make_problem(task)
    settings = {"engine": "torch", "dropout": 0.2, "early_stopping": True, "scale_features": True}

    def fit():
        model = make_model(task, max_iter=3, **settings)
        return model.fit(arrange(100 * X), y, make_weights(50))

    resident = fit()
    monkeypatch.setattr(_torch_batches, "_ROOM_ELSEWHERE_IN_BYTES", 0)
    monkeypatch.setattr(_torch_batches, "_VALUES_PER_BLOCK_ON_CPU", 300)
    streamed = fit()

    assert_array_equal(streamed._state.parameters, resident._state.parameters)
    assert streamed.history_.equals(resident.history_)


def test_rows_that_fit_are_read_once():
    def n_reads(n_epochs):
        with patch.object(Examples, "take", autospec=True, side_effect=Examples.take) as take:
            model = make_model("binary", engine="torch", early_stopping=True, max_iter=n_epochs)
            model.fit(*make_problem("binary"))
        return take.call_count

    assert n_reads(1) == n_reads(5)


class CountReads(torch.overrides.TorchFunctionMode):
    """Counts the calls that bring a tensor's values to Python, and so wait for its device."""

    count = 0

    def __torch_function__(self, function, types, arguments=(), options=None):
        reads = "item", "tolist", "numpy", "cpu", "__bool__", "__float__", "__int__", "__array__"
        self.count += function.__name__ in reads
        return function(*arguments, **options or {})


@pytest.mark.parametrize(
    ("given", "reads_per_step"),
    [
        ([], 0),
        (
            [callbacks.EpochScoring("accuracy", on_train=False), callbacks.GradientNormClipping(1)],
            0,
        ),
        ([callbacks.LRScheduler("StepLR", step_size=1)], 0),
        ([callbacks.ProgressBar()], 1),
    ],
)
def test_a_step_waits_for_the_device_only_for_a_callback_that_needs_it(given, reads_per_step):
    X, y = make_problem("binary")
    settings = {"noise": "variational", "dropout": 0.2, "max_norm": 1, "batch_size": 2}

    def n_reads(n_updates):
        with CountReads() as reads:
            make_model("binary", callbacks=given, max_steps=n_updates, **settings).fit(X, y)
        return reads.count

    assert n_reads(15) - n_reads(5) == 10 * reads_per_step


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("task", ONE_TASK_PER_LOSS)
def test_a_step_needs_no_values_and_no_tensor_from_the_host(task, noise, monkeypatch):
    """torch's meta device has shapes only, and refuses to mix with the CPU."""
    gradients = []

    class Done(Exception):
        pass

    def after_one_step(net, _):
        gradients.extend(parameter.grad for parameter in net.module_.parameters())
        net.module_.apply_caps()
        raise Done

    monkeypatch.setattr(_skorch, "check_device", lambda device: None)
    monkeypatch.setattr(
        _skorch.Net,
        "train_step",
        lambda net, *batch, **rest: after_one_step(net, net.train_step_single(*batch, **rest)),
    )
    settings = {"noise": noise, "dropout": 0.2, "penalty_lambda": 0.1, "max_norm": 1}
    with pytest.raises(Done):
        make_model(task, device="meta", **settings).fit(*make_problem(task))

    assert {gradient.device.type for gradient in gradients} == {"meta"}
