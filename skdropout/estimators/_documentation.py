"""The documentation of parameters and attributes, written once for all three estimators."""

from dataclasses import fields
from inspect import cleandoc
from textwrap import indent
from typing import TypeVar

Estimator = TypeVar("Estimator", bound=type)

# Each entry is the accepted types, then the meaning. The default is read off the class.
PARAMETERS = {
    "hidden_layer_sizes": """sequence of ints
        The width of each hidden layer; () gives a linear model.""",
    "activation": """{'relu', 'tanh', 'logistic', 'identity'}
        The hidden layers' activation.""",
    "dropout": """float or sequence of floats
        Probability of zeroing a unit during training, in [0, 1). A number applies to every
        hidden layer except an autoencoder's code, or to the features if there is no such layer.
        A sequence gives one rate per site: the features, then each hidden layer. Raise it when
        training loss falls while validation loss climbs; lower it when both stay high.""",
    "noise": """{'bernoulli', 'gaussian', 'batchwise', 'dropconnect', 'variational'}
        How `dropout` perturbs the network. 'bernoulli' drops units row by row; 'gaussian'
        multiplies them by normal factors of the same variance; 'batchwise' drops the same units
        for a whole batch, which is faster on wide layers; 'dropconnect' drops weights;
        'variational' is Gaussian, and learns each unit's rate from `dropout` as the start. The
        last two need the torch engine, which is much slower on small networks.""",
    "nsdropout_p": """float or sequence of floats
        Share of units that NSDropout removes for good, in [0, 1), given as `dropout` is. It
        holds `validation_fraction` of the rows out of training, to choose the units. At the
        features it removes the same columns throughout.""",
    "penalty_lambda": """float
        Weight of the closed-form dropout penalty on the output layer. p / (1 - p) stands for
        dropout p at the last site, exactly for squared error and to second order otherwise.""",
    "weight_decay": """float or 'auto'
        Decay of all weights and biases, as in torch's AdamW and SGD. With 'auto', `fit`
        cross-validates short trial fits on the training rows to choose it, and then trains on all
        those rows; `tuned_params_` has the result. A number turns the trials off. `partial_fit`
        keeps the last choice, which is 0 at first, and for the autoencoder 'auto' is 0.""",
    "output_shrinkage": """float or 'auto'
        Share of the outputs' distance from the best constant to remove after training, in
        [0, 1). It curbs overconfidence. 'auto' is the trials' choice, or 0 without trials.""",
    "loss": """{'squared_error', 'poisson'}
        'poisson' is half the Poisson deviance, for counts: the network's outputs are the
        logarithms of its predictions.""",
    "scale_features": """bool or 'auto'
        True centres and scales each column, and limits values to about four standard deviations,
        in `fit` and in `predict`. 'auto' also sets the limits, but leaves a table that is already
        scaled in its units. False uses the features exactly as they are.""",
    "max_norm": """float or None
        Cap on the norm of each unit's incoming weights. It pairs well with high dropout.""",
    "solver": """{'adam', 'sgd'}
        AdamW, or SGD with plain momentum.""",
    "momentum": """float
        SGD's momentum, in [0, 1).""",
    "beta_1": """float
        Decay of Adam's mean gradient, in [0, 1).""",
    "beta_2": """float
        Decay of Adam's mean squared gradient, in [0, 1).""",
    "epsilon": """float
        Added to the denominator of Adam's step. A tuned decay adds 0.003 times itself.""",
    "learning_rate_init": """float
        The step size at the start of each fit. Lower it if training diverges.""",
    "learning_rate": """{'constant', 'cosine'}
        The schedule. 'cosine' falls to zero over the updates of each fit.""",
    "batch_size": """int or 'auto'
        Rows per update, clipped to the number of training rows. 'auto' is about the square
        root of the rows, from 64 to 512, adjusted so that the last batch is not short.""",
    "max_iter": """int or None
        Epochs to train for. None is 80 epochs, clipped to between 800 and 40,000 updates.""",
    "max_steps": """int or None
        Updates to train for, whatever the data size; it overrides `max_iter`. It keeps a
        learning curve from confusing more data with longer training.""",
    "early_stopping": """bool
        Stop when the validation loss stops falling, and restore the best weights.""",
    "n_iter_no_change": """int
        Epochs without a gain of `tol` after which early stopping stops.""",
    "tol": """float
        The least fall in validation loss that counts as a gain.""",
    "validation_fraction": """float
        Share of the rows held out for validation, and share of the rest held out as NSDropout's
        reference. No row is held out unless one of the two needs it.""",
    "warm_start": """bool
        Let `fit` carry on from the weights and optimizer state of the last fit.""",
    "random_state": """int, RandomState or None
        Seeds the weights, splits, batches and masks. An integer makes a fit repeatable.""",
    "verbose": """int or bool
        Show a progress bar.""",
    "callbacks": """list of skorch callbacks or None
        They need the torch engine. Each fit works on shallow copies of them, which carry on
        from one `partial_fit` to the next.""",
    "device": """str or torch.device
        Where to train. Prediction always runs on the CPU.""",
    "engine": """{'auto', 'compiled', 'torch'}
        'auto' is the compiled engine, unless `noise`, `device` or `callbacks` need torch.""",
    "nsdropout_mode": """{'shared', 'per_class'}
        One mask for all rows, or the published method's mask per class. 'per_class' learns to
        read labels off the masks and so predicts badly: it is there to audit the paper.""",
    "label_smoothing": """float
        Share of each target spread evenly over the classes, in [0, 1). It can raise accuracy,
        but it distorts probabilities.""",
    "class_weight": """dict, 'balanced' or None
        Weight of each label, multiplied with `sample_weight`. 'balanced' gives every class the
        same total.""",
}

_ATTRIBUTES = """\
Attributes
----------
coefs_, intercepts_ : list of ndarrays
    Each layer's weights, of shape (inputs, outputs), and biases, from your units to your units.
    They agree with `predict` on rows within the limits of `scale_features`.
module_ : torch.nn.Module
    The same network as torch layers, limits included, in evaluation mode.
history_ : DataFrame
    A row per epoch: its losses, learning rate, updates so far and changed mask entries.
dropout_rates_ : list of ndarrays
    By site, each unit's rate: as learned under `noise='variational'`, and otherwise `dropout`.
nsdropout_masks_ : dict
    By site, the units that NSDropout keeps: booleans of shape (n_masks, width).
weight_decay_ : float
    The decay of the last fit, with 'auto' resolved.
tuned_params_ : dict
    What the trials of `weight_decay='auto'` chose, or empty. A clone given these by
    `set_params` fits the same model without trials.
n_updates_ : int
    The updates taken, over all the fits that built the model.
loss_, best_loss_, loss_curve_, n_iter_, t_, n_layers_, n_outputs_, out_activation_
    As in scikit-learn's MLP.
n_features_in_, feature_names_in_
    As in every scikit-learn estimator."""


def document(estimator: Estimator) -> Estimator:
    """Fill in the class's docstring, where notebooks look."""
    entries = ["Parameters", "----------"]
    for field in fields(estimator):
        types, meaning = cleandoc(PARAMETERS[field.name]).split("\n", 1)
        entries += [f"{field.name} : {types}, default={field.default!r}", indent(meaning, "    ")]
    template = cleandoc(estimator.__doc__ or "")
    estimator.__doc__ = template.format(parameters="\n".join(entries), attributes=_ATTRIBUTES)
    return estimator
