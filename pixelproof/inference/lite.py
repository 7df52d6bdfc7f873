"""Run a LiteRT model on all cores."""

from pathlib import Path
from queue import SimpleQueue

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from pixelproof.core.console import muted
from pixelproof.core.machine import CORES, in_parallel


class LiteModel:
    """One image at a time on each core beats any batch, since its activations then stay in the core's cache."""

    def __init__(self, path: Path) -> None:
        content = path.read_bytes()
        self.workers = max(1, min(CORES, 400 * 2**20 // len(content)))  # each holds its own copy of the weights
        self.idle: SimpleQueue[Interpreter] = SimpleQueue()
        with muted():
            for _ in range(self.workers):
                interpreter = Interpreter(model_content=content, num_threads=CORES // self.workers)
                interpreter.allocate_tensors()
                self.idle.put(interpreter)
        output = interpreter.get_output_details()[0]
        self.input, self.output, self.width = (
            interpreter.get_input_details()[0]["index"],
            output["index"],
            int(output["shape"][1]),
        )

    def __call__(self, images: np.ndarray) -> np.ndarray:
        if len(images) < 2:
            return self._run(images)
        return np.concatenate(list(in_parallel(self._run, np.array_split(images, self.workers), self.workers)))

    def _run(self, images: np.ndarray) -> np.ndarray:
        results = np.empty((len(images), self.width), np.float32)
        interpreter = self.idle.get()
        try:
            for at, image in enumerate(images):
                interpreter.set_tensor(self.input, image[None])
                interpreter.invoke()
                results[at] = interpreter.get_tensor(self.output)[0]
        finally:
            self.idle.put(interpreter)
        return results
