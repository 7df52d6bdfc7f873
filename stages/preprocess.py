"""Decode, resize, find duplicates and split; and report on the data."""

from pixelproof.backbones.catalog import input_side
from pixelproof.core import paths, stage
from pixelproof.core.console import say
from pixelproof.core.files import write_csv
from pixelproof.core.settings import Params
from pixelproof.data.prepare import prepare
from pixelproof.figures.canvas import save
from pixelproof.figures.data import data_figures
from pixelproof.sources.listing import SKIPPED, Listing


def main(params: Params) -> None:
    prepared = prepare(Listing.load(paths.LISTING), params, lambda: input_side(params.model.backbone))
    data, rule = prepared.data, prepared.data.facts.rule
    data.save()
    write_csv(paths.IMAGES, ["path", "label", "split", "note"], prepared.table)
    skipped = [(path, note.partition(";")[0]) for path, _, split, note in prepared.table if split == SKIPPED]
    for name, figure in data_figures(data, prepared.sizes, prepared.copies, skipped):
        save(figure, paths.DATA_FIGURES / f"{name}.png")
    colour = "grey" if rule.channels == 1 else "colour"
    new = len(data.pixels) - prepared.reused
    say(f"Decoded {new:,} new images to {rule.height} x {rule.width}, {colour}, for a {data.facts.kind} model.")
    say("\n".join(data.facts.summary))


if __name__ == "__main__":
    stage.run("preprocess", main)
