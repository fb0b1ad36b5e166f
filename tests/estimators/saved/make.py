"""Save small models in the current format, each with rows and its outputs on them.

Run `python tests/estimators/saved/make.py` when the format version rises, and commit the new
folder. It never replaces a file: every release must load the earlier ones as they are.
"""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import skops.io

from skdropout import DropoutAutoencoder, DropoutClassifier, DropoutRegressor
from skdropout.network import FORMAT_VERSION

FOLDER = Path(__file__).parent / f"format_{FORMAT_VERSION}"
SMALL = {"hidden_layer_sizes": (8, 4), "random_state": 0}
SETTINGS = SMALL | {
    "dropout": 0.1,
    "nsdropout_p": 0.2,
    "early_stopping": True,
    "learning_rate_init": 0.03,
    "max_iter": 20,
}


def save(name, model, X, y):
    path = FOLDER / name
    if path.exists():
        return
    model.fit(X, y)
    path.write_bytes(skops.io.dumps(model) if path.suffix == ".skops" else pickle.dumps(model, 4))
    methods = [m for m in ("predict", "predict_proba", "transform") if hasattr(model, m)]
    outputs = {method: getattr(model, method)(X) for method in methods}
    far_out = {f"far_out_{method}": getattr(model, method)(1000 * X) for method in methods}
    np.savez(path.with_suffix(".npz"), X=X, y=y, **outputs, **far_out)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    generator = np.random.default_rng(0)
    rows = generator.normal(size=(40, 3))
    noisy = rows + generator.normal(scale=2, size=rows.shape)
    X, labels = pd.DataFrame(rows, columns=["a", "b", "c"]), np.array(["x", "y", "z"])

    save("classifier.pkl", DropoutClassifier(**SETTINGS), X, labels[rows.argmax(axis=1)])
    save("regressor.pkl", DropoutRegressor(**SETTINGS), X, 100 + 20 * rows[:, :2])
    save("autoencoder.pkl", DropoutAutoencoder(**SETTINGS), X, rows)
    # On noisy targets, the trials choose a decay and may shrink the outputs.
    tuned = DropoutClassifier(**SMALL | {"random_state": 1})
    save("tuned_classifier.pkl", tuned, X, (noisy > 0).astype(int))
    tuned = DropoutRegressor(**SMALL | {"random_state": 4})
    save("tuned_regressor.pkl", tuned, X, 9 + noisy[:, 1])
    save("tuned_binary.skops", DropoutClassifier(**SMALL), X, noisy[:, 0] > 0)
    raw = 1000 + 50 * X
    save("scaled_autoencoder.pkl", DropoutAutoencoder(**SETTINGS), raw, raw.to_numpy())
    counts = DropoutRegressor(**SETTINGS, loss="poisson", noise="gaussian")
    save("scaled_poisson.pkl", counts, raw, np.floor(np.exp(rows[:, 0])))
    variational = DropoutClassifier(**SMALL, noise="variational", weight_decay=0, max_iter=20)
    save("variational.skops", variational, raw, noisy[:, 0] > 0)
