"""Run a frozen backbone over images, once."""

from importlib.metadata import version
from pathlib import Path

import numpy as np

from pixelproof.backbones.catalog import Backbone
from pixelproof.core import paths
from pixelproof.core.arrays import Stream, pieces_of
from pixelproof.core.cache import image_cache
from pixelproof.core.console import progress, say
from pixelproof.core.files import atomic, code_digest, content_digest, digest
from pixelproof.inference.lite import LiteModel


class Embedder:
    def __init__(self, backbone: Backbone, shape: tuple[int, ...]) -> None:
        code = code_digest("networks/backbone.py", "networks/lite.py")
        self.weights = backbone.digest()
        self.key = digest(self.weights, shape, code, version("keras-hub"), version("tensorflow"))
        self.model = LiteModel(_converted(backbone, shape, paths.machine_cache() / "backbones" / f"{self.key}.tflite"))
        self.cache = image_cache("embeddings")
        self.computed = 0

    def stream(self, pixels: np.ndarray, wanted: np.ndarray) -> Stream:
        """A row for each image: its embedding if it is `wanted`, else zeros."""

        def embed(rows: np.ndarray) -> np.ndarray:
            features = np.zeros((len(rows), self.model.width), np.float32)
            keys = {at: self.key + content_digest(pixels[row].tobytes()) for at, row in enumerate(rows) if wanted[row]}
            known = {at: self.cache.get(key) for at, key in keys.items()}
            missing = [at for at, value in known.items() if value is None]
            for at in known.keys() - missing:
                features[at] = np.frombuffer(known[at], np.float32)
            features[missing] = self.model(pixels[rows[missing]])
            with self.cache.transact():
                for at in missing:
                    self.cache[keys[at]] = features[at].tobytes()
            self.computed += len(missing)
            bar.update(len(keys))
            if rows[-1] == len(pixels) - 1:
                bar.close()
            return features

        bar = progress("Embedding", int(wanted.sum()), show=bool(len(pixels)))
        pieces = pieces_of(np.arange(len(pixels)), pixels, 16_000_000)
        return Stream((len(pixels), self.model.width), np.float32, map(embed, pieces))


def _converted(backbone: Backbone, shape: tuple[int, ...], path: Path) -> Path:
    if not path.exists():
        say(f"Converting {backbone.name} to LiteRT, once for this machine.")
        from pixelproof.networks.backbone import feature_extractor
        from pixelproof.networks.lite import to_lite

        with atomic(path) as draft:
            draft.write_bytes(to_lite(feature_extractor(backbone, shape)))
    return path
