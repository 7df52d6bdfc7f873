"""Your own Keras model. Set `model.kind: custom` in params.yaml to train it."""

import keras
from keras import layers


def build(input_shape: tuple[int, ...], classes: int, dropout: float, filters: list[int]) -> keras.Model:
    """Takes pixels, already scaled as `model.scaling` says, and gives one logit for each class (no softmax).

    Use `dropout` and `filters` as you like: they come from params.yaml, or from the search.
    """
    return keras.Sequential(
        [
            keras.Input(input_shape),
            layers.Conv2D(filters[0], 3, padding="same", activation="relu"),
            layers.MaxPooling2D(),
            layers.Conv2D(2 * filters[-1], 3, padding="same", activation="relu"),
            layers.Flatten(),
            layers.Dropout(dropout),
            layers.Dense(classes),
        ]
    )
