"""The regularizers and the optimizer's settings, as both engines read them."""

from typing import NamedTuple

import numpy as np


class Settings(NamedTuple):
    """Each `float` field takes the value of the estimator's parameter of the same name."""

    dropout: np.ndarray  # By site.
    noise: int  # The code of one of `network.NOISES`.
    nsdropout_p: np.ndarray  # By site.
    masks_per_class: bool
    uses_adam: bool
    penalty_lambda: float
    weight_decay: float
    max_norm: float  # 0 for no cap.
    label_smoothing: float
    momentum: float
    beta_1: float
    beta_2: float
    epsilon: float
