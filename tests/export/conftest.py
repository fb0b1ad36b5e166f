import numpy as np
import pandas as pd
import pytest


def as_input(X, graph_input):
    if graph_input.name == "X" and isinstance(X, np.ndarray):
        return np.asarray(X, np.float32 if graph_input.type == "tensor(float)" else None)
    column = X[[graph_input.name]]
    if graph_input.type == "tensor(string)":
        return column.astype("string").fillna("").to_numpy(object)
    return column.astype("Float64").to_numpy(np.float64, na_value=np.nan)


@pytest.fixture
def run():
    """Run a graph in onnxruntime, on an array, a frame or a dict of its inputs."""
    onnxruntime = pytest.importorskip("onnxruntime")
    checker = pytest.importorskip("onnx.checker")

    def run(graph, X):
        checker.check_model(graph, full_check=True)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
        if not isinstance(X, dict):
            X = {each.name: as_input(X, each) for each in session.get_inputs()}
        return session.run(None, X)

    return run


@pytest.fixture
def table():
    """Raw training rows and their targets, and new rows with surprises."""
    rng = np.random.default_rng(0)

    def with_gaps(values):
        return pd.Series(values).mask(rng.random(120) < 0.1)

    frame = pd.DataFrame(
        {
            "floor area (m²)": with_gaps(rng.lognormal(4, 1, 120)),
            "unix_time": 1.7e9 + rng.integers(0, 100, 120),
            "rooms": rng.integers(1, 6, 120),
            "town": with_gaps(rng.choice(["Ely", "Rye", "Zürich"], 120)),
            "street": [*rng.choice(["High", "Mill"], 118), "Once", "Only"],
            "has_garden": rng.random(120) < 0.5,
            "zone": pd.Categorical(with_gaps(rng.choice([10, 20, 2**24 + 1], 120))),
            "label": with_gaps(rng.normal(size=120)),
            "id": [f"row {n}" for n in range(120)],
            "constant": 1.0,
        }
    )
    y = frame["rooms"] + 2 * (frame["town"] == "Ely").to_numpy() + frame["has_garden"]
    new = frame[:30].astype({"rooms": float, "zone": float, "has_garden": object})
    surprises = {
        "floor area (m²)": [np.nan, 1e30, -1e300, np.inf],
        "rooms": [np.nan, -np.inf, 99],
        "town": ["Looe", None],
        "street": [None, "Never seen"],
        "has_garden": [None],
        "zone": [2**24, np.nan, 11],
    }
    for start, (name, values) in enumerate(surprises.items()):
        new.loc[3 * start : 3 * start + len(values) - 1, name] = values
    return frame, y.to_numpy(float), new
