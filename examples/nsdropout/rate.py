"""Error against the share of units dropped after the first hidden layer, on MNIST (section 7.1).

python -m examples.nsdropout.rate --quick
"""

import matplotlib.pyplot as plt
import pandas as pd

from examples.nsdropout.protocol import compare_methods, draw_errors, make_network, print_errors
from examples.real_data import by_scale, load_images, make_parser, parse_arguments

args = parse_arguments(make_parser(__doc__))
images = load_images("mnist", args.data)
size = by_scale(args, full=10_000, quick=1000, toy=50)
n_seeds = by_scale(args, full=3, quick=2, toy=2)
rates = by_scale(args, full=[0.1, 0.2, 0.3, 0.5, 0.7, 0.9], quick=[0.1, 0.5, 0.9], toy=[0.1, 0.5])

tables = []
for rate in rates:
    print(f"p = {rate}")
    errors = compare_methods(make_network(args), (0, rate, 0, 0), images, [size], n_seeds, args)
    tables.append(errors.assign(rate=rate))

errors = pd.concat(tables)
errors.to_csv(args.out / "nsdropout_rate.csv", index=False)
print_errors(errors, "rate", "train_error")
print_errors(errors, "rate")

figure, ax = plt.subplots(figsize=(7, 4.4), layout="constrained")
draw_errors(ax, errors, "rate", "Share of units dropped, p")
figure.savefig(args.out / "nsdropout_rate.png", dpi=80)
