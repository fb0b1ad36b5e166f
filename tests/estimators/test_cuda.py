import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from small_problems import ONE_TASK_PER_LOSS, make_fitted

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

REGULARIZED = {"dropout": 0.2, "penalty_lambda": 0.1, "max_norm": 1.0, "early_stopping": True}


@pytest.mark.parametrize("task", ONE_TASK_PER_LOSS)
def test_a_gpu_trains_and_resumes_as_the_cpu_does(task):
    settings = {"nsdropout_p": 0.2, "max_iter": 3, "warm_start": True, **REGULARIZED}
    on_gpu, X, y = make_fitted(task, device="cuda", **settings)
    on_cpu, *_ = make_fitted(task, **settings)

    for ours, theirs in zip(on_gpu.fit(X, y).coefs_, on_cpu.fit(X, y).coefs_, strict=True):
        assert_allclose(ours, theirs, atol=1e-3)


@pytest.mark.parametrize("noise", ["gaussian", "batchwise", "dropconnect", "variational"])
def test_a_gpu_draws_the_noise_that_the_cpu_does(noise):
    on_gpu, on_cpu = (
        make_fitted("multiclass", noise=noise, dropout=0.3, max_iter=3, device=device)[0]
        for device in ("cuda", "cpu")
    )

    assert_allclose(on_gpu.coefs_[0], on_cpu.coefs_[0], atol=1e-3)
    assert_allclose(on_gpu.dropout_rates_[1], on_cpu.dropout_rates_[1], atol=1e-3)


def test_a_model_from_a_gpu_predicts_where_there_is_none(tmp_path):
    model, X, _ = make_fitted("regression", device="cuda")
    (tmp_path / "in.pkl").write_bytes(pickle.dumps((model, X)))
    script = "import numpy, pickle; m, X = pickle.load(open('in.pkl', 'rb'));"
    script += "numpy.save('out.npy', m.predict(X))"

    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=hidden, check=True)

    assert_allclose(np.load(tmp_path / "out.npy"), model.predict(X))
