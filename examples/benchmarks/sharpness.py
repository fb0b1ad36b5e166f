"""The sharpness of a small convolutional net, against PyHessian (Yao et al., 2020).

PyHessian's own `trace` sums over all parameters, so this draws the same random probes, and reads
every layer's trace off each of its Hessian-vector products. Under ReLU those are the traces that
sharpness is made of. It gets the fewest probes that make its root-mean-square error 2%.
"""

from math import ceil

import numpy as np
import pandas as pd
import torch
from pyhessian import hessian, hessian_vector_product

from examples.benchmarks.timing import duration, race, times
from examples.convolutions import make_net
from examples.real_data import load_images
from skdropout.metrics import sharpness

TOLERANCE = 0.02


def probed_traces(module, X, y, n_probes):
    """For each probe, an estimate of each layer's trace."""
    module.zero_grad()
    data = torch.as_tensor(X), torch.as_tensor(y)
    peer = hessian(module, torch.nn.CrossEntropyLoss(), data=data, cuda=False)
    traces = []
    for _ in range(n_probes):
        # Probing the biases too would only add to the variance.
        probe = [(torch.randint_like(p, 2) * 2 - 1) * (p.dim() > 1) for p in peer.params]
        product = hessian_vector_product(peer.gradsH, peer.params, probe)
        pairs = zip(probe, product, strict=True)
        traces.append([(v * h).sum().item() for v, h in pairs if v.dim() > 1])
    return np.array(traces)


def compare(X, y, n_pilot_probes):
    module = (net := make_net().fit(X, y)).module_
    norms = np.array([p.norm().item() for p in module.parameters() if p.dim() > 1])
    pilot = probed_traces(module, X, y, n_pilot_probes)
    traces = pilot.mean(axis=0)
    estimate = norms @ np.sqrt(traces)
    # To first order, each probe moves the estimate by this much.
    error_of_one_probe = (pilot @ (norms / (2 * np.sqrt(traces)))).std(ddof=1) / estimate
    n_probes = ceil((error_of_one_probe / TOLERANCE) ** 2)
    rivals = {
        "ours": lambda: sharpness(net, X),
        "peer": lambda: probed_traces(module, X, y, n_probes),
    }
    seconds = race(rivals, rounds=3)
    return {
        "Rows": f"{len(X):,}",
        "Sharpness": f"{sharpness(net, X):.3g}",
        f"PyHessian's, from {n_pilot_probes} probes": f"{estimate:.3g}",
        "Our time": duration(seconds["ours"]),
        "Its probes for 2%": n_probes,
        "Its time": duration(seconds["peer"]),
        "Our speed": times(seconds["peer"] / seconds["ours"]),
    }


def run(data, sizes=(300, 3000), n_pilot_probes=200):
    X, y, _, _ = load_images("mnist", data)
    torch.manual_seed(0)
    return pd.DataFrame([compare(X[:size], y[:size], n_pilot_probes) for size in sizes])
