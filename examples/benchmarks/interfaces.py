"""Everything else that users call, each against what it should beat or stay close to."""

import time
from functools import partial

import numpy as np
import torch
from pyhessian import hessian
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV, learning_curve
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from examples.benchmarks.peers import SHAPES, Shape, mlp, ours, skorch_net, torch_module
from examples.benchmarks.timing import as_table, race
from skdropout.metrics import coadaptation, sensitivity, sharpness


def versus(what, our_call, other, other_call, *, rounds=3, repeats=1):
    def repeated(call):
        return lambda: [call() for _ in range(repeats)]

    seconds = race({"ours": repeated(our_call), "other": repeated(other_call)}, rounds)
    return what, seconds["ours"] / repeats, other, seconds["other"] / repeats


def searches():
    X, y = load_digits(return_X_y=True)
    X, shape = X.astype(np.float32), Shape((64, 128, 128, 10), 64, len(X), 10)
    rates = [0.0, 0.1, 0.2, 0.3, 0.4, 0.5]

    def scaled(network):
        return Pipeline([("scale", StandardScaler()), ("network", network)])

    def search(network, parameter):
        return lambda: GridSearchCV(scaled(network), {f"network__{parameter}": rates}).fit(X, y)

    def curve(network):
        return lambda: learning_curve(scaled(network), X, y, shuffle=True, random_state=0)

    peer = skorch_net(shape)
    yield versus(
        "`GridSearchCV`, 6 rates, 5 folds, digits",
        search(ours(shape), "dropout"),
        "skorch",
        search(peer, "module__dropout"),
        rounds=2,
    )
    yield versus("`learning_curve`, digits", curve(ours(shape)), "skorch", curve(peer), rounds=2)


def penalty():
    for name, shape in SHAPES.items():
        data = shape.data()
        plain = partial(ours(shape).fit, *data)
        penalized = partial(ours(shape, penalty_lambda=1.0).fit, *data)
        yield versus(f"`fit` with the penalty, {name}", penalized, "without", plain)


def fit_costs():
    shape = SHAPES["tiny"]._replace(n_rows=20, n_epochs=1)
    fits = [partial(make(shape).fit, *shape.data()) for make in (ours, mlp)]
    yield versus("`fit`, one epoch of 20 rows", fits[0], "MLPClassifier", fits[1], repeats=100)

    # Without dropout the loss nears zero and units die, which is where denormals would arise.
    shape = SHAPES["tabular"]._replace(n_epochs=30)
    model, data, laps = ours(shape, dropout=0.0, warm_start=True), shape.data(), []
    for _ in range(10):
        start = time.perf_counter()
        model.fit(*data)
        laps.append(time.perf_counter() - start)
    yield "Epochs 271 to 300, tabular", laps[-1], "epochs 1 to 30", laps[0]

    shape = Shape((50_000, 100, 2), 200, 20_000, 1)
    X = sparse.random_array((20_000, 50_000), density=0.001, dtype=np.float32, rng=0).tocsr()
    fits = [partial(make(shape).fit, X, np.arange(20_000) % 2) for make in (ours, mlp)]
    yield versus("Sparse `fit`, 20,000 × 50,000", fits[0], "MLPClassifier", fits[1], rounds=2)


def predictions():
    for name, dtype in [("tabular", np.float64), ("tabular", np.float32), ("image", np.float32)]:
        shape = SHAPES[name]._replace(n_rows=100_000, n_epochs=1)
        X, y = shape.data()
        X = X.astype(dtype)
        models = [make(shape).fit(X[:1000], y[:1000]) for make in (ours, mlp)]
        for n_rows, repeats in [(1, 500), (100_000, 1)]:
            calls = [partial(model.predict, X[:n_rows]) for model in models]
            what = f"`predict`, {n_rows:,} × {X.shape[1]} {X.dtype}"
            yield versus(what, calls[0], "MLPClassifier", calls[1], rounds=5, repeats=repeats)


def measures():
    shape = SHAPES["image"]
    X, y = shape.data()
    model = ours(shape).fit(X, y)
    X, y = X[:2000], y[:2000]
    features, labels = torch.tensor(X), torch.tensor(y)
    module = torch_module(shape.widths)
    torch.nn.utils.vector_to_parameters(
        torch.nn.utils.parameters_to_vector(model.module_.parameters()), module.parameters()
    )

    def estimate_trace():
        torch.manual_seed(0)
        loss = torch.nn.CrossEntropyLoss()
        return hessian(module, loss, data=(features, labels), cuda=False).trace()

    @torch.no_grad()
    def jacobian_norms():
        jacobian = torch.func.jacrev(lambda row: module.eval()(row).softmax(0))
        return torch.func.vmap(jacobian, chunk_size=100)(features).flatten(1).norm(dim=1).mean()

    @torch.inference_mode()
    def dropout_loop():
        accuracies = [(module.train()(features).argmax(1) == labels).sum() for _ in range(100)]
        return (module.eval()(features).argmax(1) == labels).sum() - sum(accuracies) / 100

    for measure, other, other_call in [
        (sharpness, "PyHessian's trace", estimate_trace),
        (sensitivity, "`vmap(jacrev)`", jacobian_norms),
        (coadaptation, "loop over `nn.Dropout`", dropout_loop),
    ]:
        what = f"`{measure.__name__}`, image, 2,000 rows"
        yield versus(what, partial(measure, model, X, y), other, other_call)


def run():
    parts = [searches, penalty, fit_costs, predictions, measures]
    return as_table(comparison for part in parts for comparison in part())
