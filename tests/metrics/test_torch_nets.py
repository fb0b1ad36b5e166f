"""The measures of skorch nets, against our own networks and against dense float64 autograd."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from autograd_references import hessian
from numpy.testing import assert_allclose, assert_equal
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from skorch import NeuralNet, NeuralNetBinaryClassifier, NeuralNetClassifier, NeuralNetRegressor
from skorch.callbacks import EpochScoring
from small_problems import make_fitted, make_model, make_problem, make_weights
from torch import nn
from torch.func import functional_call, jacrev
from torch.nn import functional

from skdropout import get_scorer, sample_predictions
from skdropout.metrics import (
    coadaptation,
    dropout_penalty,
    generalization_gap,
    sensitivity,
    sharpness,
    weight_norm,
)
from skdropout.metrics.adapters.torch_nets import _probes, _runner


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


class Apply(nn.Module):
    """Calls `function(x, *layers)`."""

    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)

    def forward(self, x):
        return self.function(x, *self.layers)


def classifier(module, **options):
    return NeuralNetClassifier(module, criterion=nn.CrossEntropyLoss, **options).initialize()


def followed_by(function, module):
    return nn.Sequential(module, Apply(function))


CONVENTIONS = {
    "logits": ("multiclass", classifier),
    "probabilities": (
        "multiclass",
        lambda m: NeuralNetClassifier(followed_by(lambda z: z.softmax(1), m)),
    ),
    "log-probabilities": (
        "multiclass",
        lambda m: NeuralNet(followed_by(lambda z: z.log_softmax(1), m), nn.NLLLoss),
    ),
    "tuple": ("multiclass", lambda m: classifier(followed_by(lambda z: (z, None), m))),
    "one logit": (
        "binary",
        lambda m: NeuralNetBinaryClassifier(followed_by(lambda z: z[:, 1] - z[:, 0], m)),
    ),
    "one probability": (
        "binary",
        lambda m: NeuralNetBinaryClassifier(
            followed_by(lambda z: z.softmax(1)[:, 1], m), criterion=nn.BCELoss
        ),
    ),
    "multilabel": ("multilabel", lambda m: NeuralNet(m, nn.BCEWithLogitsLoss)),
    "regression": ("regression", NeuralNetRegressor),
    "multioutput": ("multioutput", NeuralNetRegressor),
    "log-counts": ("poisson", lambda m: NeuralNetRegressor(m, criterion=nn.PoissonNLLLoss)),
    "counts": (
        "poisson",
        lambda m: NeuralNet(followed_by(torch.exp, m), nn.PoissonNLLLoss(log_input=False)),
    ),
}


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_a_torch_copy_of_our_network_gets_the_same_measures(convention):
    task, wrap = CONVENTIONS[convention]
    model, X, y = make_fitted(task, activation="tanh", dropout=0.2)
    net, X, weights = wrap(model.module_).initialize(), np.float32(X), make_weights(len(X))

    for measure in (weight_norm, sharpness, sensitivity):
        expected = measure(model, X, y, sample_weight=weights)
        assert measure(net, X, y, sample_weight=weights) == pytest.approx(expected, rel=1e-4)

    # The masks differ, so the sampled measures agree within their own noise.
    X, y, weights = (np.repeat(values, 10, axis=0) for values in (X, y, weights))
    for metric in ["score", "loss", *["roc_auc"] * (task == "binary")]:
        options = {"sample_weight": weights, "metric": metric, "n_samples": 40}
        expected = coadaptation(model, X, y, **options)
        assert coadaptation(net, X, y, **options) == pytest.approx(expected, rel=0.08, abs=0.01)
    expected = sample_predictions(model, X, n_samples=2, dropout=1e-12)
    samples = sample_predictions(net, X, n_samples=2, dropout=1e-12)
    assert samples.shape[1:] == (net.predict(X) if task == "regression" else expected[0]).shape
    assert_allclose(samples.reshape(expected.shape), expected, atol=1e-5)


def test_a_torch_copy_that_scales_its_features_gets_the_same_measures():
    X, y = make_problem("multiclass")
    X = np.float32(50 * X + 3)
    model = make_model("multiclass", scale_features=True).fit(X, y)
    net = classifier(model.module_)
    for measure in (weight_norm, sharpness, sensitivity, sensitivity):
        assert measure(net, X) == pytest.approx(measure(model, X), rel=1e-4)


def convolutional_net():
    module = nn.Sequential(
        nn.Conv2d(2, 4, 3, padding="same", padding_mode="reflect"),
        nn.BatchNorm2d(4),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(2),
        nn.Conv2d(4, 4, 2, groups=2, bias=False),
        nn.LeakyReLU(0.2),
        nn.AvgPool2d(2),
        nn.Flatten(),
        nn.Dropout(0.3),
        nn.Linear(4, 3),
    )
    module(3 * torch.randn(20, 2, 6, 6) + 1)  # Gives the normalization statistics of its own.
    return module


MODULES = {
    "convolutions": (convolutional_net, (2, 6, 6)),
    "transposed and 1-d": (
        lambda: nn.Sequential(
            nn.ConvTranspose1d(2, 3, 3, stride=2),
            nn.ReLU(),
            nn.Conv1d(3, 3, 3, dilation=2),
            nn.AdaptiveAvgPool1d(1),
            nn.Flatten(),
        ),
        (2, 4),
    ),
    "sequences": (
        lambda: Apply(lambda x, a, b: b(a(x).relu_().mean(1)), nn.Linear(2, 5), nn.Linear(5, 3)),
        (4, 2),
    ),
    "steps before rows": (
        lambda: Apply(
            lambda x, a, b: b(a(x.transpose(0, 1)).relu().mean(0)), nn.Linear(2, 5), nn.Linear(5, 3)
        ),
        (7, 2),
    ),
    "a shared layer and an unused one": (
        lambda: Apply(lambda x, a, _: a(x) + a(x.flip(1)).relu(), nn.Linear(4, 3), nn.Linear(1, 1)),
        (4,),
    ),
    "functional calls and a fixed filter": (
        lambda: Apply(
            lambda x, a: (
                functional.linear(x, weight=a.weight) + functional.linear(x, x.new_ones(3, 4))
            ),
            nn.Linear(4, 3),
        ),
        (4,),
    ),
}


def by_autograd(module, X, weights):
    """Sharpness from the loss's true Hessian, which piecewise linear layers allow; sensitivity."""
    module, x = deepcopy(module).double().eval(), torch.tensor(X, dtype=torch.float64)
    shares, labels = torch.tensor(weights / weights.sum()), torch.arange(len(X)) % 3
    total = 0
    for name, weight in module.named_parameters():

        def loss(flat, name=name, shape=weight.shape):
            outputs = functional_call(module, {name: flat.reshape(shape)}, x)
            return shares @ functional.cross_entropy(outputs, labels, reduction="none")

        if weight.dim() > 1:
            total += weight.norm() * hessian(loss)(weight.ravel()).trace().sqrt()
    norms = [jacrev(lambda row: module(row[None]).softmax(1))(row).norm() for row in x]
    return total.item(), (shares @ torch.stack(norms)).item()


@pytest.mark.parametrize("name", MODULES)
def test_sharpness_and_sensitivity_match_dense_autograd(name, monkeypatch):
    make, shape = MODULES[name]
    module, X, weights = make(), torch.randn(7, *shape).numpy(), make_weights(7)
    expected = by_autograd(module, X, weights)

    def measured(module, X):
        net = classifier(module)
        return [measure(net, X, sample_weight=weights) for measure in (sharpness, sensitivity)]

    assert_allclose(measured(module, X), expected, rtol=1e-4)
    monkeypatch.setattr(_runner, "_MOST_ROWS", 3)  # The last chunk is a single row.
    assert_allclose(measured(module.double().requires_grad_(False), np.float64(X)), expected, 1e-9)


@pytest.mark.parametrize("reparametrize", ["weight_norm", "pruning"])
def test_a_reparametrized_layer_is_measured_by_the_weights_that_it_applies(reparametrize):
    from torch.nn.utils import parametrizations, prune

    layer, plain, X = nn.Linear(4, 3), nn.Linear(4, 3), torch.randn(9, 4)
    if reparametrize == "pruning":
        prune.l1_unstructured(layer, "weight", 0.5)
    else:
        parametrizations.weight_norm(layer).parametrizations.weight.original0.data *= 3
    plain.load_state_dict({"weight": layer.weight, "bias": layer.bias})
    for measure in (weight_norm, sharpness, sensitivity):
        assert measure(classifier(layer), X) == pytest.approx(measure(classifier(plain), X))


@pytest.mark.parametrize("convention", ["logits", "probabilities", "one logit"])
def test_float32_suits_a_confident_classifier(convention):
    task, wrap = CONVENTIONS[convention]
    module = nn.Linear(1, 2 if task == "binary" else 3)
    module.weight.data = 25 * torch.arange(float(module.out_features))[:, None]
    X = np.array([[1.0], [-1.2], [2.0], [40.0]])
    for measure in (sharpness, sensitivity):
        expected = measure(wrap(deepcopy(module).double()).initialize(), X)
        assert 0 < expected < 1e-3
        found = measure(wrap(module).initialize(), np.float32(X))
        assert found == pytest.approx(expected, rel=1e-4, abs=0)


@pytest.mark.parametrize(("n_rows", "bottleneck"), [(1, 1), (40, 1), (300, 1), (300, 6)])
@pytest.mark.parametrize("wrap", [classifier, NeuralNetRegressor])
def test_probes_come_within_two_percent(wrap, n_rows, bottleneck, monkeypatch):
    # A bottleneck of one gives Jacobians of rank one, for which probes are at their worst.
    module = nn.Sequential(nn.Linear(5, bottleneck), nn.Tanh(), nn.Linear(bottleneck, 140))
    net, X = wrap(module).initialize(), torch.randn(n_rows, 5)
    probed = [measure(net, X) for measure in (sharpness, sensitivity)]
    monkeypatch.setattr(_probes, "_FEWEST_PROBES", 140)
    exact = [measure(net, X) for measure in (sharpness, sensitivity)]

    assert_allclose(probed, exact, rtol=0.02)
    assert n_rows < 300 or probed != exact


class TwoInputs(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.linear = nn.Embedding(4, 2), nn.Linear(5, 3)

    def forward(self, numbers, codes):
        return self.linear(torch.cat([numbers, self.embedding(codes)], dim=1))


def test_inputs_may_be_a_dict_or_a_dataset():
    module, y = TwoInputs(), np.arange(12) % 3
    X = {"numbers": torch.randn(12, 3).numpy(), "codes": np.arange(12) % 4}
    net, linear = classifier(module), classifier(module.linear)
    joined = np.hstack([X["numbers"], module.embedding.weight.detach().numpy()[X["codes"]]])
    dataset = torch.utils.data.TensorDataset(torch.tensor(joined), torch.tensor(y))

    for measure in (weight_norm, sharpness, coadaptation):
        assert measure(net, X, y) == pytest.approx(measure(linear, joined, y))
        assert measure(linear, dataset) == measure(linear, joined, y)
    assert 0 < sensitivity(net, X) < sensitivity(linear, joined)


def test_one_rate_reaches_every_site_but_the_first():
    module = nn.Sequential(*(nn.Conv1d(1, 1, 1, bias=False) for _ in range(3)))
    for weight in module.parameters():
        nn.init.ones_(weight)
    net, X = NeuralNetRegressor(module).initialize(), np.ones((50, 1, 4), np.float32)

    for dropout, kept in [(0.5, 0.25), ((0.2, 0, 0), 0.8)]:
        samples = sample_predictions(net, X, dropout=dropout, random_state=0)
        assert samples.shape == (100, 50, 1, 4)
        assert_allclose(np.unique(samples), [0, 1 / kept])
        assert np.mean(samples > 0) == pytest.approx(kept, abs=0.015)
    with pytest.raises(ValueError, match="has 2 rates, but the network has 3 sites"):
        sample_predictions(net, X, dropout=(0.1, 0.2))


def test_the_rates_of_training_are_the_modules_own_dropout_and_not_its_batch_statistics():
    module, X, y = convolutional_net(), torch.randn(200, 2, 6, 6), np.arange(200) % 3
    module[-1].weight.data *= 10
    net = classifier(module)
    samples, by_site = (
        sample_predictions(net, X, dropout=rates, n_samples=40, random_state=0)
        for rates in (None, (0, 0, 0.3))
    )
    assert_allclose(samples.mean(axis=(0, 1)), by_site.mean(axis=(0, 1)), atol=0.005)
    assert samples.var(axis=0).mean() == pytest.approx(by_site.var(axis=0).mean(), rel=0.1)

    rise = np.mean([log_loss(y, p) for p in samples]) - log_loss(y, net.predict_proba(X))
    assert dropout_penalty(net, X, y, n_samples=40) == pytest.approx(rise, rel=1e-3)

    module[-2].p = 0
    assert dropout_penalty(net, X, y, n_samples=2) == 0
    with pytest.raises(ValueError, match=r"all samples would be the same.*dropout=0\.2"):
        sample_predictions(net, X, n_samples=2)


def test_a_binary_nets_score_uses_its_threshold():
    X, y = make_problem("binary")
    net = NeuralNetBinaryClassifier(nn.Linear(7, 1), threshold=0.7).initialize()
    X = np.float32(X)
    samples = sample_predictions(net, X, n_samples=5, dropout=0.5, random_state=0)
    expected = net.score(X, y) - np.mean((samples[..., 1] > 0.7) == y)
    assert coadaptation(net, X, y, n_samples=5) == pytest.approx(expected)


@pytest.mark.parametrize("context", [torch.enable_grad, torch.no_grad, torch.inference_mode])
def test_measuring_changes_nothing_and_repeats_exactly(context):
    module = nn.Sequential(Apply(lambda x: x.mul_(2)), convolutional_net())
    X, y = torch.randn(8, 2, 6, 6), np.arange(8) % 3
    net = classifier(module)
    module(X).sum().backward()
    module[1][0].requires_grad_(False).eval()
    module[1].register_forward_hook(lambda *_: None)

    def everything():
        tensors = [X, torch.get_rng_state(), *module.state_dict().values()]
        tensors += [weight.grad for weight in module.parameters()]
        flags = [weight.requires_grad for weight in module.parameters()]
        layers = [(m.training, len(m._forward_hooks), list(vars(m))) for m in module.modules()]
        return [[t.numpy().copy() for t in tensors], flags, layers, list(vars(net))]

    def values():
        sampled = [f(net, X, y, n_samples=3) for f in (coadaptation, dropout_penalty)]
        exact = [f(net, X) for f in (weight_norm, sharpness, sensitivity)]
        return [exact, sampled, sample_predictions(net, X, n_samples=2, random_state=0)]

    before = everything()
    with context():
        first = values()
    assert_equal(everything(), before)
    torch.manual_seed(1)
    assert_equal(values(), first)


def test_a_search_over_a_net_uses_the_scorers():
    X, y = make_problem("multiclass")
    X, options = np.float32(X), {"module__in_features": 7, "module__out_features": 3}
    net = classifier(nn.Linear, verbose=0, max_epochs=2, train_split=None, **options)
    scorer = get_scorer("neg_sharpness")
    search = GridSearchCV(net, {"lr": [0.0, 1.0]}, scoring=scorer, cv=2, error_score="raise")
    search.fit(X, y)

    assert search.best_score_ < 0
    assert search.score(X, y) == -sharpness(search.best_estimator_, X)


@pytest.mark.parametrize(
    ("layer", "run", "named"),
    [
        (nn.LSTM(3, 3), lambda x, layer: layer(x[None])[0][0], "weight_ih_l0.*LSTM"),
        (nn.Bilinear(3, 3, 3), lambda x, layer: layer(x, x), "weight.*Bilinear"),
        (nn.Linear(3, 3), lambda x, layer: x @ layer.weight, "weight.*Linear"),
        (
            nn.MultiheadAttention(3, 1),
            lambda x, layer: layer(x[None], x[None], x[None])[0][0],
            "in_proj_weight.*MultiheadAttention",
        ),
    ],
)
def test_a_layer_without_sharpness_is_named_and_has_the_other_measures(layer, run, named):
    module = nn.Sequential(Apply(run, layer), nn.Linear(3, 3))
    net, X = classifier(module), torch.randn(5, 3)
    with pytest.raises(TypeError, match=rf"module_\.0\.layers\.0\.{named}"):
        sharpness(net, X)

    matrices = [weight.norm().item() for weight in module.parameters() if weight.dim() > 1]
    assert weight_norm(net) == pytest.approx(sum(matrices))
    assert sensitivity(net, X) > 0


def test_mistakes_get_errors_that_give_the_cure():
    module, X, y = nn.Linear(2, 3), np.ones((4, 2), np.float32), np.arange(4) % 3
    net = classifier(module)
    for error, message, call in [
        (
            TypeError,
            r"NeuralNetClassifier\(module, .*\)\.initialize\(\)",
            lambda: sharpness(module, X),
        ),
        (NotFittedError, "not fitted", lambda: sharpness(NeuralNetClassifier(module), X)),
        (ValueError, "RecordTrainingScore", lambda: generalization_gap(net, X, y)),
        (ValueError, "requires y", lambda: coadaptation(net, X)),
        (ValueError, "from 0 to 2", lambda: coadaptation(net, X, list("abca"))),
        (ValueError, "3 entries for 4 rows", lambda: coadaptation(net, X, y[:3])),
        (ValueError, "not finite", lambda: sharpness(net, X * np.nan)),
        (ValueError, "no rows", lambda: sharpness(net, X[:0])),
        (
            ValueError,
            "not probabilities.*CrossEntropyLoss",
            lambda: sharpness(NeuralNetClassifier(module).initialize(), X),
        ),
        (
            TypeError,
            "CTCLoss.*NeuralNetClassifier",
            lambda: sharpness(NeuralNet(module, nn.CTCLoss).initialize(), X),
        ),
        (
            TypeError,
            "no floating-point",
            lambda: sensitivity(classifier(nn.Embedding(3, 3)), y),
        ),
    ]:
        with pytest.raises(error, match=message):
            call()


@pytest.mark.filterwarnings("ignore:You set iterator_valid__shuffle")
@pytest.mark.parametrize("option", [{"shuffle": True}, {"drop_last": True}, {"sampler": [3, 1]}])
def test_a_loader_that_shuffles_or_skips_rows_changes_no_measure(option):
    X, y = make_problem("multiclass")
    X, module = np.float32(X), nn.Sequential(nn.Linear(7, 8), nn.Tanh(), nn.Linear(8, 3))
    plain = classifier(module)
    odd = classifier(module, **{f"iterator_valid__{name}": v for name, v in option.items()})
    for measure in (sharpness, sensitivity, coadaptation):
        assert measure(odd, X, y) == measure(plain, X, y)
    options = {"dropout": 0.2, "n_samples": 2, "random_state": 0}
    assert_equal(sample_predictions(odd, X, **options), sample_predictions(plain, X, **options))
    assert odd.get_params_for("iterator_valid") == option


def test_epoch_scoring_follows_a_measure_on_shuffled_training_rows():
    X, y = make_problem("multiclass")
    X, module = np.float32(X), nn.Sequential(nn.Linear(7, 8), nn.Tanh(), nn.Linear(8, 3))
    scorer = get_scorer("neg_coadaptation", metric="loss", n_samples=3)
    options = {"train_split": None, "iterator_train__shuffle": True, "max_epochs": 2, "verbose": 0}
    net = classifier(module, callbacks=[EpochScoring(scorer, on_train=True)], **options).fit(X, y)
    assert net.history[-1, "neg_coadaptation"] == pytest.approx(scorer(net, X, y))


def test_epoch_scoring_of_a_measure_on_our_estimators_names_the_callback_that_works():
    model = make_model("multiclass", callbacks=[EpochScoring(get_scorer("neg_sharpness"))])
    with pytest.raises(TypeError, match="ScoringMonitor"):
        model.fit(*make_problem("multiclass"))


def test_a_poisson_loss_refuses_negative_targets():
    X, y = make_problem("poisson")
    net = NeuralNetRegressor(nn.Linear(7, y[0].size), criterion=nn.PoissonNLLLoss).initialize()
    with pytest.raises(ValueError, match="negative value"):
        dropout_penalty(net, np.float32(X), y - 1, dropout=0.2)
