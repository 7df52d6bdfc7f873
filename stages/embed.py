"""Run a frozen backbone once over the training and validation images. Other models need nothing here."""

import numpy as np

from pixelproof.backbones.catalog import find_backbone
from pixelproof.backbones.embed import Embedder
from pixelproof.core import paths, stage
from pixelproof.core.arrays import map_arrays, save_arrays
from pixelproof.core.console import say
from pixelproof.core.settings import Params
from pixelproof.data.dataset import Dataset


def main(params: Params) -> None:
    data = Dataset.load()
    if data.facts.kind != "pretrained":
        save_arrays(paths.EMBEDDINGS)
        say(f"Nothing to embed for a {data.facts.kind} model.")
        return
    backbone, copies = find_backbone(params.model.backbone), map_arrays(paths.COPIES)["pixels"]
    embedder, wanted = Embedder(backbone, data.pixels.shape[1:]), np.isin(data.split, ("train", "validation"))
    originals = embedder.stream(data.pixels, wanted)
    save_arrays(paths.EMBEDDINGS, originals=originals, copies=embedder.stream(copies, np.ones(len(copies), bool)))
    known = wanted.sum() + len(copies) - embedder.computed
    say(f"Embedded {embedder.computed:,} images with {backbone.name}; {known:,} were known from before.")


if __name__ == "__main__":
    stage.run("embed", main)
