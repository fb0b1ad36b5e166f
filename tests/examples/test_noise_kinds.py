import pandas as pd

from skdropout.network import NOISES


def test_the_comparison_gives_a_time_and_an_error_for_every_noise(run_paper_script):
    folder = run_paper_script("examples.noise_kinds")

    table = pd.read_csv(folder / "noise_kinds.csv", index_col="Noise")
    assert list(table.index) == ["none", *NOISES]
    assert table.stack().str.fullmatch(r"[\d.]+ ± [\d.]+").all()
    assert {"MNIST error, %", "MNIST fit, s", "Housing RMSE", "Housing fit, s"} < set(table)
