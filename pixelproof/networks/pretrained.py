"""A backbone and its trained head, as one Keras model."""

import keras
import numpy as np
from keras import layers

from pixelproof.backbones.catalog import Backbone
from pixelproof.models.head import Head
from pixelproof.networks.backbone import feature_extractor

UNFROZEN = 0.3  # the share of the layers, from the end, that fine-tuning may change


def with_head(backbone: Backbone, shape: tuple[int, ...], head: Head) -> keras.Model:
    def dense(x: keras.KerasTensor, weights: list[np.ndarray], **options: str) -> keras.KerasTensor:
        layer = layers.Dense(weights[0].shape[1], use_bias=len(weights) > 1, kernel_initializer="zeros", **options)
        y = layer(x)
        layer.set_weights(weights)
        return y

    features = feature_extractor(backbone, shape)
    linear, bias, inward, outward = head.weights
    x = layers.Rescaling(head.scale.tolist(), (-head.mean * head.scale).tolist())(features.output)
    x = layers.Dropout(head.plan.dropout)(x)
    hidden = dense(x, [inward], activation="relu", name="head_hidden")
    logits = layers.Add()([dense(x, [linear, bias], name="head_linear"), dense(hidden, [outward], name="head_out")])
    return keras.Model(features.input, logits, name="pretrained")


def unfreeze_last_blocks(model: keras.Model) -> None:
    """Batch norm stays frozen, so it keeps using the statistics that it was trained with."""
    leaves = [layer for layer in _in_order(model) if layer._trainable_variables]
    for at, layer in enumerate(leaves):
        late = at >= (1 - UNFROZEN) * len(leaves) and not isinstance(layer, layers.BatchNormalization)
        for variable in layer._trainable_variables:
            variable.trainable = late
        if isinstance(layer, layers.BatchNormalization):
            layer.trainable = False


def _in_order(layer: keras.Layer) -> list[keras.Layer]:
    inner = layer.layers if isinstance(layer, keras.Model) else layer._layers
    return [layer, *(leaf for child in inner for leaf in _in_order(child))]
