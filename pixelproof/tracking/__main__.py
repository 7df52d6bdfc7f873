"""The process that `link.py` starts."""

import gc
import os

gc.set_threshold(200_000)  # MLflow's import makes many objects and no garbage

from pixelproof.tracking.recorder import serve  # noqa: E402

os._exit(serve())
