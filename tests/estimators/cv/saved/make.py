"""Save small models of a raw table in the current format, each with its outputs on table.csv.

Run `python tests/estimators/cv/saved/make.py` when the format version rises, and commit the new
folder. It never replaces a file: every release must load the earlier ones as they are.
"""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import skops.io

from skdropout import DropoutClassifierCV, DropoutRegressorCV, TableEncoder
from skdropout.network import FORMAT_VERSION

HERE = Path(__file__).parent
GRID = {
    "hidden_layer_sizes": [(4,)],
    "learning_rate_init": [0.05],
    "weight_decay": [0.1],
    "max_steps": [10],
    "n_bins": [0, 3],
    "n_pilots": [1],
}

if __name__ == "__main__":
    (folder := HERE / f"format_{FORMAT_VERSION}").mkdir(exist_ok=True)
    X = pd.read_csv(HERE / "table.csv")
    y = X.pop("price")
    for name, model, targets in [
        ("encoder.pkl", TableEncoder(3), None),
        ("classifier.pkl", DropoutClassifierCV(GRID, cv=2, random_state=0), y > 300),
        ("regressor.skops", DropoutRegressorCV(GRID, cv=2, random_state=0), y),
    ]:
        if not (path := folder / name).exists():
            model.fit(X, targets)
            is_skops = path.suffix == ".skops"
            path.write_bytes(skops.io.dumps(model) if is_skops else pickle.dumps(model, 4))
            methods = ("transform", "predict", "predict_proba", "predict_interval")
            outputs = {each: getattr(model, each)(X) for each in methods if hasattr(model, each)}
            np.savez(path.with_suffix(".npz"), **outputs)
