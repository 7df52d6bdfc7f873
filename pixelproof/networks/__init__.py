"""The code that runs on TensorFlow. Importing it takes seconds, so callers do that as late as they can."""

import logging
import os
import sys

from pixelproof.core.console import muted

os.environ["KERAS_BACKEND"] = "tensorflow"
# Keras loads these if it finds them, for features that are not used here. Hiding them saves a third of its start-up.
_hidden = {"matplotlib", "pandas", "scipy", "sklearn"} - sys.modules.keys()
sys.modules.update(dict.fromkeys(_hidden))  # type: ignore[arg-type]
try:
    with muted():
        import keras  # noqa: F401
        import tensorflow as tf

        GPUS = tf.config.list_physical_devices("GPU")
finally:
    for _name in _hidden:
        del sys.modules[_name]

for _gpu in GPUS:
    tf.config.experimental.set_memory_growth(_gpu, True)
tf.config.experimental.enable_op_determinism()
for _name in ("tensorflow", "absl"):
    logging.getLogger(_name).setLevel(logging.ERROR)
