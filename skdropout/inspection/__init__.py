"""Looking inside a fitted network: its loss landscape, what it relies on, and NSDropout's masks.

Like the measures, each function sees through pipelines, searches and other wrappers, and works on
the features and targets that reach the network.
"""

from ..metrics import score_drops
from ._label_leak import LabelLeakAudit, audit_label_leak
from ._landscape import LossProfile, LossSurface, expected_under_dropout, loss_profile, loss_surface
from ._reliance import score_without_features
from ._thinning import thinned_module

__all__ = [
    "LabelLeakAudit",
    "LossProfile",
    "LossSurface",
    "audit_label_leak",
    "expected_under_dropout",
    "loss_profile",
    "loss_surface",
    "score_drops",
    "score_without_features",
    "thinned_module",
]
