import matplotlib.pyplot as plt


def test_the_study_prints_its_measures_and_draws_them(run_paper_script, capsys):
    folder = run_paper_script("examples.convolutions")

    table = capsys.readouterr().out
    assert "sharpness" in table
    assert "NaN" not in table
    assert plt.imread(folder / "convolutions.png").std() > 0
