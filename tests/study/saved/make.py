"""Save a study in the current format, with what it answers today. Run it once per format.

python tests/study/saved/make.py format_2_networks
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from skdropout import DropoutClassifier, learning_curve_study
from skdropout.datasets import make_problem

X, y = make_problem("noise_10d", 400, random_state=0)
study = learning_curve_study(
    DropoutClassifier(max_steps=200, weight_decay=0.1, learning_rate_init=0.01),
    X,
    y,
    # A dropout of 2 fails to fit.
    param_grid=[
        {"dropout": [0.0, 0.5, 2.0], "hidden_layer_sizes": [(16, 16)]},
        {"class_weight": [None], "hidden_layer_sizes": [(4,)]},
    ],
    train_sizes=[40, 100, 300],
    scoring=["neg_log_loss", "accuracy"],
    cv=4,
    groups=np.arange(400) // 4,
    random_state=0,
)
stem = Path(__file__).with_name(sys.argv[1])
stem.with_suffix(".pkl").write_bytes(pickle.dumps(study))
study.results_.to_csv(stem.with_suffix(".csv"), index=False)
verdicts = pd.concat([study.compare(), study.compare(by="train_size")])
verdicts.to_csv(stem.with_suffix(".verdicts.csv"), index=False)
