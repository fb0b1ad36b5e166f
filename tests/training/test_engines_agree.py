"""Both engines draw the same batches and masks from a seed, so whole fits can be compared."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from pandas.testing import assert_frame_equal
from scipy import sparse
from small_problems import (
    ACTIVATIONS,
    ENGINES,
    ONE_TASK_PER_LOSS,
    TASKS,
    make_model,
    make_problem,
    make_weights,
)

from skdropout.training.engines import _scratch
from skdropout.training.engines._compiled import _DENSEST_FOR_SPARSE_PRODUCTS
from skdropout.training.kernel._products import LARGEST_TILED_PRODUCT

REGULARIZERS = {
    "dropout": {"dropout": 0.3},
    "nsdropout": {"nsdropout_p": 0.3},
    "penalty": {"penalty_lambda": 0.7},
    "weight_decay": {"weight_decay": 0.2},
    "max_norm": {"max_norm": 0.5},
}
ALL_REGULARIZERS = {name: value for one in REGULARIZERS.values() for name, value in one.items()}
SOLVERS = ["adam", "sgd"]


def at_every_site(task, hidden, rate):
    n_sites = 2 * len(hidden) if task == "reconstruction" and hidden else len(hidden) + 1
    return (rate,) * n_sites


def assert_engines_agree(task, X, y, sample_weight=None, **settings):
    compiled, eager = (
        make_model(task, engine=engine, **settings).fit(X, y, sample_weight) for engine in ENGINES
    )
    assert_equal(compiled.nsdropout_masks_, eager.nsdropout_masks_)
    assert_frame_equal(compiled.history_, eager.history_, rtol=2e-5, atol=1e-6)
    assert_allclose(compiled._state.parameters, eager._state.parameters, rtol=0, atol=2e-5)
    for ours, theirs in zip(compiled._state.moments, eager._state.moments, strict=True):
        assert_allclose(ours, theirs, rtol=0, atol=1e-4 * np.abs(theirs).max())


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("task", TASKS)
def test_every_loss_activation_and_solver(task, activation, solver):
    assert_engines_agree(task, *make_problem(task), activation=activation, solver=solver)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("regularizer", REGULARIZERS)
@pytest.mark.parametrize("task", ONE_TASK_PER_LOSS)
def test_each_regularizer(task, regularizer, solver):
    assert_engines_agree(task, *make_problem(task), solver=solver, **REGULARIZERS[regularizer])


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel"])
def test_label_smoothing(task, solver):
    assert_engines_agree(task, *make_problem(task), solver=solver, label_smoothing=0.2)


@pytest.mark.parametrize("rates", [0.4, (0.3, 0.0, 0.5)])
@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_masks_per_class(task, rates):
    settings = ALL_REGULARIZERS | {"nsdropout_mode": "per_class", "nsdropout_p": rates}
    with pytest.warns(UserWarning, match="per_class"):
        assert_engines_agree(task, *make_problem(task), **settings)


BATCH_MASKS = {
    "shared": {"nsdropout_p": 0.5},
    "shared_and_bernoulli": {"nsdropout_p": 0.4, "dropout": 0.3},
    "shared_and_gaussian": {"nsdropout_p": 0.4, "dropout": 0.2, "noise": "gaussian"},
    "shared_and_batchwise": {"nsdropout_p": 0.3, "dropout": 0.3, "noise": "batchwise"},
    "batchwise": {"dropout": 0.5, "noise": "batchwise"},
    "batchwise_often_dropping_all": {"dropout": 0.85, "noise": "batchwise"},
}


@pytest.mark.parametrize("masks", BATCH_MASKS)
@pytest.mark.parametrize("task", ONE_TASK_PER_LOSS)
def test_training_only_the_kept_units(task, masks, monkeypatch):
    monkeypatch.setattr(_scratch, "_skipping_units_pays", lambda *_: True)
    settings = BATCH_MASKS[masks]
    if task != "multiclass":  # Which keeps its features, and has no other regularizer.
        rates = {name: settings[name] for name in ("dropout", "nsdropout_p") if name in settings}
        settings = settings | {name: at_every_site(task, (9, 5), p) for name, p in rates.items()}
        settings |= {"penalty_lambda": 0.3, "weight_decay": 0.2, "max_norm": 0.7}
    assert_engines_agree(task, *make_problem(task), activation="tanh", max_iter=6, **settings)


@pytest.mark.parametrize(
    ("batch_size", "rate", "pays"), [(64, 0.5, True), (64, 0.05, False), (1, 0.5, False)]
)
def test_units_are_skipped_only_where_that_repays_copying(batch_size, rate, pays):
    assert _scratch._skipping_units_pays((30, 128, 128, 2), [0, rate, rate], batch_size) == pays


@pytest.mark.parametrize("task", TASKS)
def test_sample_weights_with_every_regularizer_for_many_updates(task):
    X, y = make_problem(task)
    settings = ALL_REGULARIZERS | {"activation": "tanh", "max_steps": 300}
    assert_engines_agree(task, X, y, make_weights(len(X)), **settings)


@pytest.mark.parametrize("task", ONE_TASK_PER_LOSS)
def test_early_stopping_with_weights_and_masks(task):
    X, y = make_problem(task, n_rows=80)
    settings = {"early_stopping": True, "n_iter_no_change": 2, "tol": 0.01, "nsdropout_p": 0.3}
    assert_engines_agree(task, X, y, make_weights(len(X)), **settings)


@pytest.mark.parametrize("task", ["binary", "multilabel", "regression"])
def test_the_trials_of_a_tuned_decay(task):
    X, y = make_problem(task, n_rows=30)
    settings = {
        "weight_decay": "auto",
        "learning_rate_init": 0.03,
        "activation": "tanh",
        "max_iter": 40,
    }
    assert make_model(task, **settings).fit(X, y).weight_decay_ > 0
    assert_engines_agree(task, X, y, **settings)


@pytest.mark.parametrize("hidden", [(), (9, 5)])
@pytest.mark.parametrize("density", [0.03, 0.4], ids=["sparse_products", "densified"])
@pytest.mark.parametrize("task", ONE_TASK_PER_LOSS)
def test_sparse_features(task, density, hidden):
    assert 0.03 < _DENSEST_FOR_SPARSE_PRODUCTS < 0.4
    _, y = make_problem(task, n_rows=50)
    X = sparse.random(50, 60, density, format="csr", random_state=0)
    rates = dict.fromkeys(["dropout", "nsdropout_p"], at_every_site(task, hidden, 0.2))
    settings = ALL_REGULARIZERS | rates | {"hidden_layer_sizes": hidden, "max_iter": 8}
    assert_engines_agree(task, X, y, make_weights(50), **settings)


@pytest.mark.parametrize(
    "arrange",
    [np.asfortranarray, lambda X: X[::-1], lambda X: np.asfortranarray(X)[:, ::2]],
    ids=["fortran", "reversed", "strided"],
)
@pytest.mark.parametrize("task", ["multioutput", "reconstruction"])
def test_memory_layouts(task, arrange):
    X, y = make_problem(task)
    y = y if y is None else np.asfortranarray(y)
    assert_engines_agree(task, arrange(X.astype(np.float32)), y, max_iter=5)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("task", ["multiclass", "poisson", "reconstruction"])
def test_features_scaled_as_they_are_gathered(task, order):
    X, y = make_problem(task, n_rows=80)
    X = X * np.logspace(-3, 3, X.shape[1]) + np.logspace(-2, 4, X.shape[1])
    X[0, 1], X[1, 4] = 1e6, -1e6  # To be clipped.
    X = np.array(X, np.float32, order=order)
    assert_engines_agree(task, X, y, scale_features=True, max_iter=5)


@pytest.mark.parametrize("seed", range(40))
def test_random_shapes_and_settings(seed):
    generator = np.random.default_rng(seed)
    task = TASKS[seed % len(TASKS)]
    hidden = tuple(generator.choice([1, 2, 3, 8, 17, 33], generator.integers(4)).tolist())
    batch_size = int(generator.choice([1, 2, 5, 16, 31]))
    has_last_batch_of_one = seed % 5 < 2
    extra_rows = 1 if has_last_batch_of_one else generator.integers(batch_size)
    n_rows = batch_size * -(-20 // batch_size) + extra_rows
    n_features, n_outputs = generator.choice([1, 2, 9, 35]), generator.choice([2, 3, 7])
    X, y = make_problem(task, n_rows, n_features, n_outputs, seed)

    settings = {name: value for name, value in ALL_REGULARIZERS.items() if generator.random() < 0.5}
    settings["dropout"] = generator.choice([0, 0.2, 0.5], len(at_every_site(task, hidden, 0)))
    if has_last_batch_of_one:
        settings["nsdropout_p"] = 0.0  # It would take rows out of training.
    assert_engines_agree(
        task,
        X,
        y,
        generator.uniform(0.5, 2, n_rows) if generator.random() < 0.5 else None,
        hidden_layer_sizes=hidden,
        batch_size=batch_size,
        activation=str(generator.choice(ACTIVATIONS)),
        solver=str(generator.choice(SOLVERS)),
        learning_rate_init=0.003,
        max_steps=45,
        **settings,
    )


@pytest.mark.parametrize(
    ("batch_size", "width", "is_tiled"), [(251, 161, True), (270, 263, False)], ids=str
)
@pytest.mark.parametrize("task", ONE_TASK_PER_LOSS)
def test_large_products(task, batch_size, width, is_tiled):
    # Tiled products are cut along all three sides, with a smaller tile at the end.
    n_features, n_outputs = width + 8, width - 6
    for other_side in (n_features, n_outputs):
        size = batch_size * width * other_side
        assert size > LARGEST_TILED_PRODUCT / 4
        assert (size <= LARGEST_TILED_PRODUCT) == is_tiled
    X, y = make_problem(task, 2 * batch_size + 1, n_features, n_outputs)
    settings = {"activation": "tanh", "solver": "sgd", "dropout": 0.2, "penalty_lambda": 0.5}
    assert_engines_agree(
        task, X, y, hidden_layer_sizes=(width,), batch_size=batch_size, max_iter=2, **settings
    )


@pytest.mark.parametrize("hidden", [(64, 35), (128, 64), (64, 7)], ids=str)
def test_layers_transposed_for_the_backward_pass(hidden):
    X, y = make_problem("multiclass", n_rows=90)  # The last batch is too short to transpose for.
    settings = {"activation": "tanh", "solver": "sgd", "batch_size": 40, "max_iter": 3}
    assert_engines_agree("multiclass", X, y, hidden_layer_sizes=hidden, **settings)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("engines", [ENGINES, ENGINES[::-1]], ids="_then_".join)
def test_one_engine_carries_on_from_the_other(engines, solver):
    X, y = make_problem("multiclass")
    settings = {"solver": solver, "dropout": 0.3, "learning_rate": "constant"}
    whole = make_model("multiclass", max_iter=10, **settings).fit(X, y)
    halves = make_model("multiclass", max_iter=5, warm_start=True, **settings)
    for engine in engines:
        halves.set_params(engine=engine).fit(X, y)
    assert_allclose(halves._state.parameters, whole._state.parameters, rtol=0, atol=2e-5)
