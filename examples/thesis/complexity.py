"""Figures 5.1 to 5.3: do weight norm, sharpness and sensitivity rise and then fall with size?

python -m examples.thesis.complexity
"""

import matplotlib.pyplot as plt

from examples.real_data import make_parser, parse_arguments
from examples.thesis.protocol import save, show, study_noise

MEASURES = ["weight_norm", "sharpness", "sensitivity"]

args = parse_arguments(make_parser(__doc__))
figure, axes = plt.subplots(2, 3, figsize=(11, 5.6), layout="constrained")
for row, width in zip(axes, (10, 100), strict=True):
    study = study_noise(args, width)
    show(f"Width {width}", study.summary()[MEASURES])
    study.plot(MEASURES, ax=row)
    row[1].set_title(f"Width {width}")
save(args, figure, "complexity")
