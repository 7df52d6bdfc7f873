"""Fit scikit-learn's models on raw pixels."""

import warnings

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import SGDClassifier

from pixelproof.core.settings import Params
from pixelproof.inference.estimator import Estimator
from pixelproof.models.examples import Task


def fit_estimator(task: Task, plan: Params) -> Estimator:
    settings = plan.model
    weights = dict(enumerate(task.class_weights(plan.train.class_weights))) if plan.train.class_weights else None
    shared = {"random_state": plan.seed, "n_jobs": -1, "class_weight": weights}
    if settings.kind == "sgd":
        model = SGDClassifier(alpha=settings.alpha, max_iter=plan.train.epochs, **shared)
    elif settings.kind == "forest":
        model = RandomForestClassifier(settings.trees, min_samples_leaf=settings.leaf_size, **shared)
    else:
        model = DummyClassifier(strategy="prior")
    estimator = Estimator(model, *task.train.scaling(settings.scaling))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # train.epochs is the user's limit
        model.fit(np.concatenate([estimator.inputs(piece) for piece in task.train.pieces()]), task.train.labels)
    return estimator
