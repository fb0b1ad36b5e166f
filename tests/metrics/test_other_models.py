"""scikit-learn's MLPs, wrappers that hold networks, and RecordTrainingScore."""

import inspect
import pickle

import numpy as np
import pytest
import sklearn
import torch
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, log_loss, roc_auc_score
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    KFold,
    TunedThresholdClassifierCV,
    cross_validate,
)
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from skorch import NeuralNetBinaryClassifier, NeuralNetClassifier, NeuralNetRegressor
from skorch.callbacks import Callback
from skorch.dataset import ValidSplit
from small_problems import make_fitted, make_model, make_problem, make_weights
from torch import nn

from skdropout import RecordTrainingScore, get_scorer, get_scorer_names, sample_predictions
from skdropout.inspection import loss_profile, score_without_features, thinned_module
from skdropout.metrics import (
    coadaptation,
    dropout_penalty,
    generalization_gap,
    is_measurable,
    sensitivity,
    sharpness,
    weight_norm,
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

SCORERS = [get_scorer(name) for name in get_scorer_names()]


def all_scores(estimator, X, y):
    return [scorer(estimator, X, y) for scorer in SCORERS]


def make_mlp(task):
    kind = MLPRegressor if task in ("regression", "multioutput") else MLPClassifier
    return kind(
        hidden_layer_sizes=(6, 5),
        activation="tanh",
        learning_rate_init=0.02,
        max_iter=20,
        random_state=0,
    )


def as_skorch_net(task, mlp):
    layers = []
    for weight, bias in zip(mlp.coefs_, mlp.intercepts_, strict=True):
        layers += [nn.Linear(*weight.shape).double(), nn.Tanh()]
        layers[-2].load_state_dict({"weight": torch.tensor(weight.T), "bias": torch.tensor(bias)})
    module = nn.Sequential(*layers[:-1])
    if task in ("multiclass", "multilabel"):
        criterion = nn.CrossEntropyLoss if task == "multiclass" else nn.BCEWithLogitsLoss
        return NeuralNetClassifier(module, criterion=criterion).initialize()
    return (NeuralNetBinaryClassifier if task == "binary" else NeuralNetRegressor)(
        module
    ).initialize()


@pytest.mark.parametrize(
    "task", ["binary", "multiclass", "multilabel", "regression", "multioutput"]
)
def test_an_mlp_measures_as_autograd_does_on_a_torch_copy(task):
    (X, y), weights = make_problem(task), make_weights(50)
    mlp = make_mlp(task).fit(X, y)
    net = as_skorch_net(task, mlp)

    for measure in (weight_norm, sharpness, sensitivity):
        expected = measure(net, X, sample_weight=weights)
        for rows in (X, sparse.csr_array(X)):
            assert measure(mlp, rows, sample_weight=weights) == pytest.approx(expected, rel=1e-9)
    predictions = getattr(mlp, "predict_proba", mlp.predict)(X)
    samples = sample_predictions(mlp, X, dropout=1e-12, n_samples=2)
    assert_allclose(samples, [predictions] * 2, atol=1e-5)
    assert score_without_features(mlp, X, y, features=[]) == pytest.approx(mlp.score(X, y))
    assert dropout_penalty(mlp, X, y) == 0 < dropout_penalty(mlp, X, y, dropout=0.5)


def test_an_mlp_with_text_labels_is_scored_on_its_own_samples():
    X, y = make_problem("binary")
    mlp = make_mlp("binary").fit(X, y := np.array(["no", "yes"])[y])
    samples = sample_predictions(mlp, X, dropout=0.5, random_state=0)
    under_dropout = np.mean(mlp.classes_[samples.argmax(axis=2)] == y)

    assert coadaptation(mlp, X, y) == pytest.approx(mlp.score(X, y) - under_dropout)
    profile = loss_profile(mlp, X, y, weight=(0, 0, 0), values=[mlp.coefs_[0][0, 0]])
    assert profile.loss == pytest.approx([log_loss(y, mlp.predict_proba(X))])
    with pytest.raises(ValueError, match=r"MLPClassifier keeps no score.*RecordTrainingScore"):
        generalization_gap(mlp, X, y)
    with pytest.raises(TypeError, match="MLPClassifier where a skdropout estimator"):
        thinned_module(mlp)


def test_samplers_are_skipped():
    # imbalanced-learn cannot be imported until it has caught up with a new scikit-learn.
    imblearn = pytest.importorskip("imblearn", exc_type=ImportError)
    X, y = make_problem("binary")
    y[:15] = 0
    sampler = imblearn.over_sampling.RandomOverSampler(random_state=0)
    steps = StandardScaler(), sampler, make_model("binary", dropout=0.2)
    pipeline = imblearn.pipeline.make_pipeline(*steps).fit(X, y)
    assert all_scores(pipeline, X, y) == all_scores(pipeline[-1], pipeline[0].transform(X), y)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: TunedThresholdClassifierCV(model, cv=2, thresholds=5),
        lambda model: FixedThresholdClassifier(model, threshold=0.2),
        lambda model: CalibratedClassifierCV(model, cv=2, ensemble=False),
        lambda model: CalibratedClassifierCV(FrozenEstimator(model), cv=2),
        RecordTrainingScore,
    ],
)
def test_a_wrapper_of_one_network_has_its_measures(wrap):
    X, y = make_problem("binary")
    pipeline = make_pipeline(StandardScaler(), make_model("binary", dropout=0.2)).fit(X, y)
    assert is_measurable(wrapper := wrap(pipeline))
    assert is_measurable(wrapper.fit(X, y))
    assert all_scores(wrapper, X[:20], y[:20]) == pytest.approx(
        all_scores(pipeline, X[:20], y[:20])
    )


@pytest.mark.parametrize("method", ["sigmoid", "temperature"])
def test_a_calibrated_ensemble_has_the_mean_of_its_networks_measures(method):
    if method == "temperature":
        pytest.importorskip("sklearn", minversion="1.8")
    X, numbers = make_problem("multiclass")
    y, model = np.array(list("abc"))[numbers], make_model("multiclass", dropout=0.2)
    calibrated = CalibratedClassifierCV(model, method=method, cv=KFold(2)).fit(X, y)
    members = [clone(model).fit(X[rows], y[rows]) for rows, _ in KFold(2).split(X)]

    expected = np.mean([all_scores(member, X, y) for member in members], axis=0)
    assert_allclose(all_scores(calibrated, X, y), expected)
    samples = sample_predictions(calibrated, X, dropout=0, n_samples=400, random_state=0)
    from_member = [np.isclose(samples, m.predict_proba(X)).all(axis=(1, 2)) for m in members]
    assert (from_member[0] != from_member[1]).all()
    assert from_member[0].mean() == pytest.approx(0.5, abs=0.1)


def test_a_network_whose_fold_lacked_a_class_samples_zero_for_it():
    X, y = make_problem("multiclass", n_outputs=4)
    folds = [(np.flatnonzero(y != lacking), np.flatnonzero(y != lacking)) for lacking in (0, 2)]
    calibrated = CalibratedClassifierCV(make_model("multiclass"), cv=folds).fit(X, y)
    samples = sample_predictions(calibrated, X, n_samples=20, random_state=0)

    assert {tuple(np.flatnonzero(~sample.any(axis=0))) for sample in samples} == {(0,), (2,)}
    assert_allclose(samples.sum(axis=2), 1)


def test_calibrated_estimators_that_record_their_scores_have_a_mean_gap():
    X, y = make_problem("binary")
    calibrated = CalibratedClassifierCV(RecordTrainingScore(LogisticRegression()), cv=2).fit(X, y)
    members = [each.estimator for each in calibrated.calibrated_classifiers_]
    expected = np.mean([member.training_score_ - member.score(X, y) for member in members])
    assert generalization_gap(calibrated, X, y) == pytest.approx(expected)


def test_a_poisson_mlps_sensitivity_and_sharpness_match_their_closed_forms():
    X, y = make_problem("binary")
    mlp = MLPRegressor(loss="poisson", hidden_layer_sizes=(), max_iter=5).fit(X, y)
    rates, norm = mlp.predict(X), np.linalg.norm(mlp.coefs_[0])
    assert sensitivity(mlp, X) == pytest.approx(rates.mean() * norm)
    assert sharpness(mlp, X) == pytest.approx(norm * np.mean(rates @ X**2 * 7 / 50) ** 0.5)


def test_only_networks_are_measurable():
    search = GridSearchCV(make_pipeline(TransformedTargetRegressor(MLPRegressor())), {})
    assert is_measurable(search)
    assert is_measurable(NeuralNetRegressor(nn.Linear))
    assert not is_measurable(RecordTrainingScore(make_pipeline(Ridge())))
    assert not is_measurable(nn.Linear(1, 1))


def test_the_gap_of_boosting_under_f1_in_a_search():
    X, y = make_problem("binary", n_rows=120)
    boosting = HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=2)
    model = make_pipeline(StandardScaler(), RecordTrainingScore(boosting, scoring="f1"))
    gaps = cross_validate(model, X, y, scoring=get_scorer("neg_generalization_gap"), cv=2)
    scores = cross_validate(boosting, X, y, scoring="f1", cv=2, return_train_score=True)

    assert_allclose(gaps["test_score"], scores["test_score"] - scores["train_score"])
    assert (gaps["test_score"] < 0).all()
    with pytest.raises(TypeError, match="Found HistGradientBoostingClassifier"):
        generalization_gap(model.fit(X, y), X, y, metric="loss")
    with pytest.raises(NotFittedError):
        generalization_gap(clone(model), X, y)


@pytest.mark.parametrize("routing", [False, True])
def test_sample_weights_reach_the_fit_and_both_sides_of_the_gap(routing):
    (X, y), weights = make_problem("binary"), make_weights(50)
    inner, scoring = LogisticRegression(), sklearn.metrics.make_scorer(f1_score)
    predicted = clone(inner).fit(X, y, weights).predict(X)
    expected = f1_score(y, predicted, sample_weight=weights)
    expected -= f1_score(y[:20], predicted[:20], sample_weight=weights[:20])
    with sklearn.config_context(enable_metadata_routing=routing):
        if routing:
            inner.set_fit_request(sample_weight=True)
            scoring.set_score_request(sample_weight=True)
        model = RecordTrainingScore(inner, scoring).fit(X, y, sample_weight=weights)
        gap = generalization_gap(model, X[:20], y[:20], sample_weight=weights[:20])
    assert gap == pytest.approx(expected)


class NoteRows(Callback):
    def on_epoch_begin(self, net, dataset_train, **_):
        self.rows_ = dataset_train.indices


@pytest.mark.parametrize("split", [ValidSplit(3, stratified=True), ValidSplit(0.4)])
def test_a_skorch_nets_gap_leaves_out_its_validation_rows(split):
    X, y = make_problem("binary")
    X, options = np.float32(X), {"train_split": split, "callbacks": [("rows", NoteRows())]}
    net = NeuralNetClassifier(nn.Linear(7, 2), criterion=nn.CrossEntropyLoss, verbose=0, **options)
    model = RecordTrainingScore(net.set_params(max_epochs=2)).fit(X, y)
    rows = dict(model.estimator_.callbacks_)["rows"].rows_
    p = model.predict_proba(X)[:, 1]

    for metric, value in [
        ("score", lambda y, p: np.mean((p > 0.5) == y)),
        ("loss", lambda y, p: -log_loss(y, p)),
        ("roc_auc", roc_auc_score),
    ]:
        expected = value(y[rows], p[rows]) - value(y, p)
        assert generalization_gap(model, X, y, metric=metric) == pytest.approx(expected, abs=1e-6)
    assert split.random_state is None


def test_recording_one_of_our_networks_leaves_out_the_rows_that_it_held_out():
    X, y = make_problem("regression")
    pipeline = make_pipeline(StandardScaler(), make_model("regression", early_stopping=True))
    groups = {"dropoutregressor__groups": np.arange(50) // 5}
    model = pickle.loads(pickle.dumps(RecordTrainingScore(pipeline).fit(X, y, **groups)))
    expected = generalization_gap(model.estimator_, X, y)
    assert generalization_gap(model, X, y) == pytest.approx(expected, abs=1e-5)
    assert abs(expected) > 1e-3


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("inner", [Ridge(), LogisticRegression()])
def test_recording_passes_scikit_learns_checks(inner):
    check_estimator(RecordTrainingScore(inner))


def test_a_scorer_serves_a_scoring_monitor():
    callback = pytest.importorskip("sklearn.callback")
    X, y = make_problem("binary")
    # scikit-learn 1.10 renames the parameter and the log's table.
    option, *_ = inspect.signature(callback.ScoringMonitor).parameters
    table = {"scoring": "data", "scoring_train": "train_scores"}[option]
    monitor = callback.ScoringMonitor(**{option: get_scorer("neg_sharpness")})
    model = make_model("binary", max_iter=3).set_callbacks(monitor).fit(X, y)

    rows = getattr(monitor.get_logs(), table)
    by_epoch = [row["score"] for row in rows if row["task_name"] == "epoch"]
    assert len(set(by_epoch)) == 3
    assert by_epoch[-1] == pytest.approx(-sharpness(model, X))


def test_a_billion_samples_are_refused_at_once():
    model, X, y = make_fitted("binary", dropout=0.2)
    for call in (
        lambda **options: coadaptation(model, X, y, **options),
        lambda **options: dropout_penalty(model, X, y, **options),
        lambda **options: sample_predictions(model, X, **options),
        lambda **options: loss_profile(model, X, y, weight=(0, 0, 0), **options),
        lambda **options: get_scorer("neg_coadaptation", **options),
    ):
        with pytest.raises(ValueError, match=r"n_samples=1000000000.*limit of 100,000"):
            call(n_samples=10**9)


def test_calibration_passes_sample_weights_through_a_recording():
    (X, y), weights = make_problem("binary"), make_weights(50)
    plain, recorded = (
        CalibratedClassifierCV(inner, cv=2).fit(X, y, sample_weight=weights).predict_proba(X)
        for inner in (LogisticRegression(), RecordTrainingScore(LogisticRegression()))
    )
    assert_allclose(recorded, plain)


def test_recording_takes_the_targets_from_a_dataset():
    X, y = make_problem("binary")
    dataset = torch.utils.data.TensorDataset(torch.tensor(X).float(), torch.tensor(y))
    options = {"train_split": ValidSplit(5), "classes": [0, 1], "max_epochs": 2, "verbose": 0}
    net = NeuralNetClassifier(nn.Linear(7, 2), criterion=nn.CrossEntropyLoss, **options)
    model = RecordTrainingScore(net).fit(dataset)
    is_right = model.predict(dataset) == y
    expected = is_right[10:].mean() - is_right.mean()  # The first fold is held out.
    assert generalization_gap(model, dataset) == pytest.approx(expected)
