"""Figure 8.1: does weight decay help at the same training sizes as dropout?

python -m examples.thesis.weight_decay
"""

from examples.real_data import by_scale, make_parser, parse_arguments
from examples.thesis.protocol import network, save, show, study_problem

args = parse_arguments(make_parser(__doc__))
study = study_problem(
    args,
    "gaussian_10d",
    {
        "neither": network(args, 100),
        "dropout": network(args, 100, "all"),
        "weight decay": network(args, 100, weight_decay=0.1),
    },
    n_networks=by_scale(args, full=10, quick=3, toy=2),
)
show("Over the networks", study.summary()[["test_score", "generalization_gap"]])
show("Effect on test accuracy", study.compare())
save(args, study.plot().figure_, "weight-decay")
