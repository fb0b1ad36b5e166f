"""The NSDropout layer and the callback that chooses its masks."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_equal
from skorch import NeuralNetClassifier, NeuralNetRegressor
from skorch.dataset import Dataset
from skorch.helper import predefined_split
from small_problems import make_problem
from torch import nn

from skdropout.nn import ChooseMasks, NSDropout


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def dense_module(p=0.5):
    return nn.Sequential(nn.Linear(7, 32), nn.ReLU(), NSDropout(p), nn.Linear(32, 3))


def classifier(module, **options):
    defaults = {"callbacks": [ChooseMasks()], "max_epochs": 8, "lr": 0.3, "verbose": 0}
    return NeuralNetClassifier(module, criterion=nn.CrossEntropyLoss, **defaults | options)


def problem(n_rows=100, task="multiclass"):
    X, y = make_problem(task, n_rows)
    return np.float32(X), y


def test_with_shuffled_labels_it_scores_at_chance_and_with_true_ones_it_learns():
    X, y = problem(2300)
    shuffled = np.random.default_rng(0).permutation(y)
    scores = [
        classifier(dense_module(), max_epochs=30)
        .fit(X[:300], labels[:300])
        .score(X[300:], labels[300:])
        for labels in (shuffled, y)
    ]
    assert scores[0] == pytest.approx(1 / 3, abs=0.035)
    assert scores[1] > 0.6


class RunsInReverse(nn.Module):
    def __init__(self, n_outputs):
        super().__init__()
        self.second, self.first = NSDropout(0.3), NSDropout(0.5)
        self.convolution, self.hidden = nn.Conv1d(1, 8, 3), nn.Linear(40, 10)
        self.dropout, self.output = nn.Dropout(0.5), nn.Linear(10, n_outputs)

    def forward(self, x):
        x = self.first(self.convolution(x[:, None]).tanh())
        return self.output(self.second(self.hidden(self.dropout(x.flatten(1))).tanh()))


@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_masks_drop_the_channels_and_units_that_deviate_most_behind_earlier_masks(task):
    X, y = problem(task=task)
    is_held = np.arange(100) >= 70
    if task == "regression":
        strata, y = y.argsort().argsort() // 20, np.float32(y[:, None])
        net = NeuralNetRegressor(RunsInReverse(1), callbacks=[ChooseMasks()], verbose=0)
    else:
        strata, net = y, classifier(RunsInReverse(3))
    held_out = predefined_split(Dataset(X[is_held], y[is_held]))
    net.set_params(train_split=held_out, lr=0, max_epochs=1, batch_size=16)
    module = net.fit(X[~is_held], y[~is_held]).module_.requires_grad_(False)

    def expected(activations, n_kept):
        deviations = sum(
            abs(
                activations[(strata == s) & is_held].mean(0)
                - activations[(strata == s) & ~is_held].mean(0)
            )
            for s in np.unique(strata)
        )
        return deviations.argsort().argsort() < n_kept

    channels = module.convolution(torch.tensor(X)[:, None]).tanh()
    first = expected(channels.mean(2), 4)
    second = expected(module.hidden((2 * channels * first[:, None]).flatten(1)).tanh(), 7)
    assert_equal(
        [module.first.keep.numpy(), module.second.keep.numpy()], [first.numpy(), second.numpy()]
    )


def test_masks_are_fixed_after_a_quarter_of_the_epochs_until_p_changes():
    X, y = problem()
    net = classifier(dense_module(), batch_size=8).fit(X, y)
    changes = net.history[:, "mask_changes"]
    assert changes[1] > 0
    assert not any(changes[2:])

    net.module_[2].p = 0.75
    assert net.partial_fit(X, y).module_[2].keep.sum() == 8


def test_a_mask_is_saved_with_the_weights(tmp_path):
    X, y = problem()
    net, loaded = classifier(dense_module()).fit(X, y), classifier(dense_module()).initialize()
    net.save_params(f_params=tmp_path / "weights.pt")
    loaded.load_params(f_params=tmp_path / "weights.pt")
    assert_equal(loaded.predict_proba(X), net.predict_proba(X))
    assert_allclose(net.predict_proba(X[:1]), net.predict_proba(X)[:1], rtol=1e-5)


def test_dim_chooses_the_axis():
    layer = NSDropout(dim=-1)
    layer.keep = torch.tensor([True, False, True])
    assert_equal(layer(torch.ones(2, 4, 3)).numpy(), np.tile([1.5, 0, 1.5], (2, 4, 1)))
    with pytest.raises(ValueError, match=r"3 units.*\(2, 3, 4\).*dim="):
        layer(torch.ones(2, 3, 4))


def test_mistakes_are_named():
    X, y = problem()
    with pytest.warns(UserWarning, match=r"without a mask.*ChooseMasks"):
        classifier(dense_module(), callbacks=None, max_epochs=1).fit(X, y)
    for net, message in [
        (classifier(dense_module(), train_split=None), "needs held-out rows"),
        (classifier(nn.Linear(7, 3)), "no NSDropout layer in Linear"),
        (classifier(dense_module(50)), r"p=50.*\[0, 1\)"),
        (classifier(dense_module(), callbacks=[ChooseMasks(0.25)]), r"n_epochs=0\.25"),
    ]:
        with pytest.raises(ValueError, match=message):
            net.fit(X, y)


@pytest.mark.filterwarnings("ignore:You set iterator_valid__shuffle")
@pytest.mark.parametrize("option", ["iterator_valid__shuffle", "iterator_valid__drop_last"])
def test_a_loader_that_shuffles_or_skips_rows_changes_no_mask(option):
    masks = []
    for options in ({}, {option: True}):
        torch.manual_seed(0)
        net = classifier(dense_module(), max_epochs=1, batch_size=16, **options)
        masks.append(net.fit(*problem()).module_[2].keep.numpy())
    assert_equal(*masks)
