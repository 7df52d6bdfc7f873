"""Where, and in which number format, a network trains."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import tensorflow as tf

from pixelproof.core.console import muted
from pixelproof.networks import GPUS


def best_precision() -> str:
    """bfloat16 only where the hardware has it: emulated, it is slower than float32."""
    if GPUS:
        capability = tf.config.experimental.get_device_details(GPUS[0]).get("compute_capability", (0, 0))
        return "bfloat16" if capability >= (8, 0) else "float32"
    with suppress(OSError):
        if "avx512_bf16" in Path("/proc/cpuinfo").read_text() and os.environ.get("TF_ENABLE_ONEDNN_OPTS") != "0":
            return "bfloat16"
    return "float32"


@cache
def strategy(distribute: bool) -> Any:
    """Across machines if TF_CONFIG names them, else across this machine's GPUs, else on one device."""
    with muted():
        if distribute and os.environ.get("TF_CONFIG"):
            return tf.distribute.MultiWorkerMirroredStrategy()
        return tf.distribute.MirroredStrategy() if distribute and len(GPUS) > 1 else tf.distribute.get_strategy()
