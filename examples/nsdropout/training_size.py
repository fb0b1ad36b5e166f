"""Error against the number of training images, on MNIST (section 7.2).

python -m examples.nsdropout.training_size --quick
"""

import matplotlib.pyplot as plt

from examples.nsdropout.protocol import compare_methods, draw_errors, make_network, print_errors
from examples.real_data import by_scale, load_images, make_parser, parse_arguments

parser = make_parser(__doc__)
parser.add_argument("--centre", action="store_true", help="subtract the mean image first")
args = parse_arguments(parser)
images = load_images("mnist", args.data)
sizes = by_scale(
    args, full=[50, 100, 500, 750, 1000, 5000, 10_000, 60_000], quick=[50, 750, 5000], toy=[50, 200]
)
n_seeds = by_scale(args, full=3, quick=2, toy=2)

network, rates = make_network(args), (0, 0.5, 0, 0)
errors = compare_methods(network, rates, images, sizes, n_seeds, args, centre=args.centre)
errors.to_csv(args.out / "nsdropout_training_size.csv", index=False)
print_errors(errors, "train_size")

figure, ax = plt.subplots(figsize=(7, 4.4), layout="constrained")
draw_errors(ax, errors, "train_size", "Training images, reference rows included")
ax.set_xscale("log")
figure.savefig(args.out / "nsdropout_training_size.png", dpi=80)
