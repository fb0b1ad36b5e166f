"""Other libraries' models of a raw table, each with its default settings, on one thread.

Their scores are saved in results/peers/ as they come, since some take minutes. Delete that folder
to measure them again.
"""

import json
from pathlib import Path

from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from threadpoolctl import threadpool_limits

from examples.benchmarks import tables

SAVED = Path(__file__).parents[2] / "results" / "peers"


def text_columns(X):
    return list(X.select_dtypes(exclude="number"))


def as_categories(X):
    """CatBoost and RealMLP take no gap among categories, so a gap becomes a category."""
    return X.assign(**{name: X[name].fillna("?").astype("category") for name in text_columns(X)})


def catboost(X, is_regression, n_threads=1):
    from catboost import CatBoostClassifier, CatBoostRegressor

    model = (CatBoostRegressor if is_regression else CatBoostClassifier)(
        cat_features=text_columns(X),
        random_seed=0,
        thread_count=n_threads,
        verbose=False,
        allow_writing_files=False,
    )
    return make_pipeline(FunctionTransformer(as_categories), model)


def realmlp(X, is_regression):
    from pytabkit import RealMLP_TD_Classifier, RealMLP_TD_Regressor

    medians = X.median(numeric_only=True)  # It takes no gap among numbers either.
    kind = RealMLP_TD_Regressor if is_regression else RealMLP_TD_Classifier
    return make_pipeline(
        FunctionTransformer(lambda rows: as_categories(rows.fillna(medians))),
        kind(random_state=0, n_threads=1, device="cpu"),
    )


def boosting(X, is_regression):
    kind = HistGradientBoostingRegressor if is_regression else HistGradientBoostingClassifier
    return make_pipeline(FunctionTransformer(as_categories), kind(random_state=0))


def mlp(X, is_regression):
    model = (
        TransformedTargetRegressor(MLPRegressor(random_state=0), transformer=StandardScaler())
        if is_regression
        else MLPClassifier(random_state=0)
    )
    return make_pipeline(tables.usual_preparation(), model)


PEERS = {"CatBoost": catboost, "RealMLP-TD": realmlp, "Boosting": boosting, "MLP": mlp}


def peer_scores(peer, name, folder, seed, *, all_rows=False):
    path = SAVED / f"{peer}-{name}-{seed}{'-all-rows' if all_rows else ''}.json"
    if not path.exists():
        X_train, X_test, y_train, y_test = tables.split(name, folder, seed, all_rows=all_rows)
        model = PEERS[peer](X_train, name in tables.REGRESSIONS)
        with threadpool_limits(1):
            scores = tables.score(name, model.fit(X_train, y_train), X_test, y_test)
        SAVED.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(scores), "utf-8")
    return json.loads(path.read_text("utf-8"))
