"""Does dropout help on handwritten digits, and at which training sizes?

python examples/quickstart.py
"""

from sklearn.datasets import load_digits
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from skdropout import DropoutClassifier, learning_curve_study

X, y = load_digits(return_X_y=True)

# By default, the length of training and the weight decay adapt to the data. A fixed number of
# updates turns that off, so that only size and dropout vary.
network = DropoutClassifier(hidden_layer_sizes=(64, 64), max_steps=1000)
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
