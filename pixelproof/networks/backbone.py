"""A pretrained backbone as a Keras model, with its own resizing and normalisation inside."""

import keras
import numpy as np
from keras import layers

from pixelproof.backbones.catalog import Backbone
from pixelproof.core.console import muted
from pixelproof.core.errors import UserError


def feature_extractor(backbone: Backbone, shape: tuple[int, ...]) -> keras.Model:
    """From pixels to one vector."""
    transformer = backbone.family in ("dinov2", "vit")
    size = shape[:2] if min(shape[:2]) > 64 and not transformer else (backbone.side, backbone.side)
    network = _load(backbone, (*size, 3))
    pixels = x = keras.Input(shape)
    if shape[:2] != size:
        x = layers.Resizing(*size)(x)
    if shape[2] == 1:
        x = layers.Concatenate()([x, x, x])
    mean, deviation = 255 * np.array(backbone.mean), 255 * np.array(backbone.deviation)
    x = layers.Rescaling((1 / deviation).tolist(), (-mean / deviation).tolist())(x)
    if transformer:
        tokens = network({"images": x} if isinstance(network.input, dict) else x)
        parts = [tokens[:, 0], layers.GlobalAveragePooling1D()(tokens[:, 1:])]
    else:
        # Earlier stages see texture and colour, which help where images are unlike ImageNet's, and cost nothing more.
        stages = getattr(network, "pyramid_outputs", {})
        outputs = [*(stages[name] for name in ("P3", "P4") if name in stages), network.output]
        maps = keras.tree.flatten(keras.Model(network.input, outputs, name=backbone.family)(x))
        parts = [layers.GlobalAveragePooling2D()(features) for features in maps]
    return keras.Model(pixels, layers.Concatenate()(parts) if len(parts) > 1 else parts[0], name="features")


def _load(backbone: Backbone, shape: tuple[int, ...]) -> keras.Model:
    option = "input_shape" if backbone.family == "efficientnet" else "image_shape"
    try:
        with muted():
            import keras_hub

            return keras_hub.models.Backbone.from_preset(str(backbone.folder.absolute()), **{option: shape})
    except Exception as error:  # from safetensors, or from a converter that meets another architecture
        raise UserError(
            f"model.backbone: the weights in {backbone.folder} do not load ({str(error)[:300]}). "
            "Download them again, or choose another backbone."
        ) from None
