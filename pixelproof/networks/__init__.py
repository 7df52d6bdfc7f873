"""The code that runs on TensorFlow. Importing it takes seconds, so callers do that as late as they can."""

import logging
import os

from pixelproof.core.console import muted

os.environ["KERAS_BACKEND"] = "tensorflow"
with muted():
    import tensorflow as tf

    GPUS = tf.config.list_physical_devices("GPU")

for _gpu in GPUS:
    tf.config.experimental.set_memory_growth(_gpu, True)
tf.config.experimental.enable_op_determinism()
for _name in ("tensorflow", "absl"):
    logging.getLogger(_name).setLevel(logging.ERROR)
