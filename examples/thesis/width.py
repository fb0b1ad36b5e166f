"""Figure 3.4: does a wider network need more rows before dropout helps?

python -m examples.thesis.width
"""

import matplotlib.pyplot as plt

from examples.real_data import by_scale, make_parser, parse_arguments
from examples.thesis.protocol import network, save, show, study_noise, study_problem

args = parse_arguments(make_parser(__doc__))
studies = {width: study_noise(args, width) for width in (10, 100)}

# These take a hundred times as long, so there are fewer. The appendix script shares them.
wide = by_scale(args, full=1000, quick=200, toy=20)
studies[wide] = study_problem(
    args,
    "noise_10d",
    {"no dropout": network(args, wide), "dropout": network(args, wide, "all")},
    n_networks=by_scale(args, full=5, quick=3, toy=2),
    sizes=by_scale(args, full=[10, 50, 200, 1000], quick=[10, 50, 200, 1000], toy=[10, 50]),
)

figure, axes = plt.subplots(2, 3, figsize=(11, 5.6), sharey="row", layout="constrained")
for column, (width, study) in zip(axes.T, studies.items(), strict=True):
    show(f"Width {width}", study.summary()[["test_score", "generalization_gap"]])
    show("Dropout's effect on test accuracy", study.compare())
    study.plot(["test_score", "generalization_gap"], ax=column)
    column[0].set_title(f"Width {width:,}")
save(args, figure, "width")
