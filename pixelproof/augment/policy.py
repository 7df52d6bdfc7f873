"""Settle the augmentation's `auto` values, and make the stored copies."""

import numpy as np

from pixelproof.augment.mirror import mirroring_is_safe
from pixelproof.augment.transform import STRENGTHS, alter
from pixelproof.core.arrays import Stream, pieces_of
from pixelproof.core.machine import in_parallel
from pixelproof.core.settings import AUTO, AugmentSettings
from pixelproof.data.dataset import Dataset


def settle_policy(settings: AugmentSettings, data: Dataset) -> tuple[AugmentSettings, str]:
    """The policy, and the reason for its choice about mirroring."""
    # A frozen backbone and scikit-learn see each image once, so only stored copies can be altered for them.
    wanted = settings.copies > 0 or (settings.fresh and data.facts.kind in ("cnn", "plain_cnn", "custom"))
    if settings.mirror != AUTO or not wanted:
        mirror, reason = False, ""
    elif data.facts.mirror is not None:
        mirror, reason = data.facts.mirror, "as the card says"
    else:
        mirror = mirroring_is_safe(data.pixels, data.label, data.rows("train"))
        reason = f"the training images {'show' if mirror else 'do not show'} that mirroring is harmless"
    shift = 0.05 if wanted and not data.facts.tiny else 0.0
    return settings.settle(dict.fromkeys(STRENGTHS, 0.0) | {"mirror": mirror, "shift": shift}), reason


def stored_copies(data: Dataset, policy: AugmentSettings) -> dict[str, np.ndarray | Stream]:
    """Altered copies of the training images alone, and the row that each came from.

    An image's copies are seeded by its content, so adding others leaves them, and their embeddings, as they were.
    """
    rows = data.rows("train") if policy.copies else np.zeros(0, int)

    def copy(some: np.ndarray) -> np.ndarray:
        batches = (np.repeat(data.pixels[row][None], policy.copies, axis=0) for row in some)
        rngs = (np.random.default_rng(int(data.hash[row], 16)) for row in some)
        return np.concatenate([alter(batch, policy, rng) for batch, rng in zip(batches, rngs, strict=True)])

    shape = (len(rows) * policy.copies, *data.pixels.shape[1:])
    pieces = in_parallel(copy, pieces_of(rows, data.pixels, 500_000))
    return {"pixels": Stream(shape, np.uint8, pieces), "origin": np.repeat(rows, policy.copies)}
