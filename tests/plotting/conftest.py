import matplotlib
import matplotlib.pyplot as plt
import pytest


@pytest.fixture(autouse=True)
def _figures():
    matplotlib.use("Agg")
    yield
    plt.close("all")
