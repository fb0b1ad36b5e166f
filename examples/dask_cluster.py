"""Run a study on a Dask cluster. It needs `pip install "dask[distributed]"`.

The cluster here is two processes on this machine. For a real one, pass its scheduler's address
to `Client`, and install the same version of skdropout on every worker.

    python examples/dask_cluster.py
"""

import joblib
from dask.distributed import Client, LocalCluster

from skdropout import DropoutClassifier, learning_curve_study
from skdropout.datasets import make_problem

# Each worker process imports this file, so the work has to sit behind the guard.
if __name__ == "__main__":
    X, y = make_problem("noise_10d", 2000, random_state=0)
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with cluster, Client(cluster), joblib.parallel_config(backend="dask"):
        study = learning_curve_study(
            DropoutClassifier(hidden_layer_sizes=(64, 64), max_steps=1000, weight_decay=0.0),
            X,
            y,
            param_grid={"dropout": [0.0, 0.5]},
            train_sizes=[100, 400, 1600],
            measures=["sharpness", "sensitivity"],
            n_jobs=-1,
            random_state=0,
        )
    print(study)
