"""Resolve `dataset`, downloading it if need be, into one listing of labelled images."""

from pixelproof.core import paths, stage
from pixelproof.core.console import say
from pixelproof.core.settings import Params
from pixelproof.sources.dataset import list_dataset
from pixelproof.sources.workspace import overlooked_images, refuse_committable


def main(params: Params) -> None:
    refuse_committable(params.dataset)
    if note := overlooked_images(params.dataset):
        say(note)
    listing = list_dataset(params.dataset, params.fetch)
    listing.save(paths.LISTING)
    say(f"Found {len(listing.entries):,} images in {params.dataset}: {listing.reading}.")


if __name__ == "__main__":
    stage.run("fetch", main)
