"""Save a small model of each estimator in the current format, with rows and its outputs on them.

Run `python tests/estimators/saved/make.py` once when the format version rises, and commit the new
folder. Earlier folders never change: every release must load them.
"""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd

from skdropout import DropoutAutoencoder, DropoutClassifier, DropoutRegressor
from skdropout.network import FORMAT_VERSION

SETTINGS = {
    "hidden_layer_sizes": (8, 4),
    "dropout": 0.1,
    "nsdropout_p": 0.2,
    "early_stopping": True,
    "learning_rate_init": 0.03,
    "max_iter": 20,
    "random_state": 0,
}

if __name__ == "__main__":
    folder = Path(__file__).parent / f"format_{FORMAT_VERSION}"
    folder.mkdir()
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=["a", "b", "c"])
    for name, estimator, y in [
        ("classifier", DropoutClassifier, np.array(["x", "y", "z"])[X.to_numpy().argmax(axis=1)]),
        ("regressor", DropoutRegressor, 100 + 20 * X.to_numpy()[:, :2]),
        ("autoencoder", DropoutAutoencoder, X.to_numpy()),
    ]:
        model = estimator(**SETTINGS).fit(X, y)
        (folder / f"{name}.pkl").write_bytes(pickle.dumps(model, protocol=4))
        methods = [m for m in ("predict", "predict_proba", "transform") if hasattr(model, m)]
        outputs = {method: getattr(model, method)(X) for method in methods}
        np.savez(folder / f"{name}.npz", X=X, y=y, **outputs)
