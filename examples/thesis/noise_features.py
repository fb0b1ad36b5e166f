"""Figure 3.3: how much does a network rely on features that are pure noise?

python -m examples.thesis.noise_features

The sub-network ignores the one informative feature, so any training accuracy above 0.5 is noise
that the network has memorized.
"""

from examples.real_data import make_parser, parse_arguments
from examples.thesis.protocol import save, show, study_noise

args = parse_arguments(make_parser(__doc__))
study = study_noise(args, width=100)
show("Training accuracy on noise alone", study.summary()["train_accuracy_on_noise"].unstack(0))

display = study.plot("train_accuracy_on_noise")
display.axes_[0].set_ylabel("Training accuracy on noise alone")
save(args, display.figure_, "noise-features")
