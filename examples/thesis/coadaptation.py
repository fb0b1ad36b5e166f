"""Figures 6.1 and 6.2: how much does test-time dropout cost a network trained without it?

python -m examples.thesis.coadaptation
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from examples.real_data import by_scale, make_parser, parse_arguments
from examples.thesis.protocol import RATES, network, save, show, study_noise
from skdropout.datasets import make_problem
from skdropout.inspection import score_drops
from skdropout.plotting import CoadaptationDisplay, StudyDisplay

args = parse_arguments(make_parser(__doc__))
figure, axes = plt.subplots(1, 3, figsize=(12, 3.4), layout="constrained")

# Figure 6.1 drops features and hidden units alike.
study = study_noise(args, width=100)
readings = ["test_change_under_dropout", "train_change_under_dropout", "coadaptation"]
show("Trained without dropout", study.summary().loc["no dropout", readings])
whole = study.results_.query("candidate == 'no dropout'").assign(candidate="whole network")
dropped = whole.assign(
    candidate="dropout at test time",
    test_score=whole["test_score"] + whole["test_change_under_dropout"],
    train_score=whole["train_score"] + whole["train_change_under_dropout"],
)
both = pd.concat([whole, dropped])
StudyDisplay(both, ["test_score", "train_score"], score_name="accuracy").plot(axes[:2])

# Figure 6.2 drops hidden units only.
drops = {}
for size in tqdm(by_scale(args, full=[10, 100, 1000, 10_000], quick=[10, 1000], toy=[10, 50])):
    of_size = []
    for seed in range(by_scale(args, full=10, quick=3, toy=1)):
        X, y = make_problem("noise_10d", size + 1000, random_state=seed)
        model = network(args, 100).set_params(random_state=seed).fit(X[:size], y[:size])
        of_size.append(score_drops(model, X[size:], y[size:], dropout=RATES["hidden"]))
    drops[f"{size:,} rows"] = np.concatenate(of_size)
show("Drop in test accuracy", pd.DataFrame(drops).agg(["mean", "std"]))
CoadaptationDisplay(drops).plot(axes[2])
save(args, figure, "coadaptation")
