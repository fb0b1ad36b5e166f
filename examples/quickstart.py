"""Does dropout help on handwritten digits, and at which training sizes?

python examples/quickstart.py
"""

from sklearn.datasets import load_digits
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from skdropout import DropoutClassifier, learning_curve_study

X, y = load_digits(return_X_y=True)

# By default the number of updates and the weight decay follow the number of rows. Fixing them
# leaves size and dropout as the only things that vary.
network = DropoutClassifier(hidden_layer_sizes=(64, 64), max_steps=1000, weight_decay=0.0)
model = make_pipeline(MinMaxScaler(), network)

study = learning_curve_study(
    model,
    X,
    y,
    param_grid={"dropoutclassifier__dropout": [0.0, 0.2, 0.5]},
    train_sizes=[50, 150, 450, 1400],
    scoring="accuracy",
    random_state=0,
)
print(study)

study.plot().figure_.savefig("quickstart.png", dpi=120)
print("\nSaved quickstart.png")
