"""Settle how training images are altered, store the copies that are asked for, and draw a preview."""

import numpy as np

from pixelproof.augment.policy import settle_policy, stored_copies
from pixelproof.augment.transform import alter
from pixelproof.core import paths, stage
from pixelproof.core.arrays import save_arrays
from pixelproof.core.console import describe, say
from pixelproof.core.files import write_json
from pixelproof.core.settings import Params
from pixelproof.data.dataset import Dataset
from pixelproof.figures.canvas import grid, save


def main(params: Params) -> None:
    data = Dataset.load()
    policy, reason = settle_policy(params.augment, data)
    write_json(paths.POLICY, {f"augment.{name}": value for name, value in policy.flat().items()})
    save_arrays(paths.COPIES, **stored_copies(data, policy))

    rng = np.random.default_rng(0)
    used = {name: value for name, value in policy.flat().items() if value and name not in ("fresh", "originals")}
    count, each = (3, 8) if used else (8, 1)
    originals = data.pixels[np.repeat(rng.permutation(data.rows("train"))[:count], each)]
    preview = alter(originals, policy, rng)
    preview[::each] = originals[::each]
    captions = ["" if at % each else "original" for at in range(len(preview))]
    title = "Augmentation, of training images alone" if used else "No augmentation: images are used as they are"
    save(grid(title, preview, captions), paths.AUGMENT_PREVIEW)
    say(f"Augmentation: {describe(used) or 'none'}{f' ({reason})' if reason else ''}.")


if __name__ == "__main__":
    stage.run("augment", main)
