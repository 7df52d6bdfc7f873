"""From a listing to the prepared data set."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from natsort import natsorted

from pixelproof.core import paths
from pixelproof.core.arrays import Stream, map_arrays, pieces_of, save_arrays
from pixelproof.core.errors import UserError, suggest
from pixelproof.core.files import scratch
from pixelproof.core.settings import AUTO, Params, PreprocessSettings
from pixelproof.data.dataset import Dataset, Facts
from pixelproof.data.decoding import SMALL, decode_all, share_levels, typical_size
from pixelproof.data.duplicates import near_copies
from pixelproof.data.split import Split, split_images
from pixelproof.images.decode import ImageRule, to_channels
from pixelproof.sources.dataset import image_finder
from pixelproof.sources.listing import SKIPPED, TEST, TRAIN, VALIDATION, Entry, Listing, folded

SPLITS = (TRAIN, VALIDATION, TEST)


@dataclass
class Prepared:
    data: Dataset
    table: list[tuple[str, str, str, str]]  # path, label, split and note, for every input image
    sizes: np.ndarray
    copies: list[list[int]]
    reused: int


def prepare(listing: Listing, params: Params, backbone_side: Callable[[], int]) -> Prepared:
    """Decode and split, and write the pixels."""
    settings, find = params.preprocess, image_finder(params.dataset)
    usable = [entry for entry in listing.entries if not entry.problem]
    kind, rule = _kind_and_rule(typical_size(usable, find), params, backbone_side)
    with scratch(paths.project_cache()) as folder:
        decoded = decode_all(usable, find, rule, folder / "pixels")
        _refuse_heavy_losses(listing.entries, settings)
        entries = _one_against_rest(decoded.entries, settings.positive)
        near = near_copies(decoded.pixels) if settings.near_copies else np.zeros((0, 2), int)
        split = split_images(entries, near, settings)
        classes = _classes(entries, split, settings.positive)
        side = np.array(split.side)
        rule = share_levels(decoded, side == TRAIN, find, rule)
        rule = replace(rule, channels=1 if _is_grey(decoded.pixels, np.flatnonzero(side == TRAIN)) else 3)
        pieces = pieces_of(np.arange(len(entries)), decoded.pixels)
        shape = (len(entries), rule.height, rule.width, rule.channels)
        stream = Stream(shape, np.uint8, (to_channels(decoded.pixels[rows], rule.channels) for rows in pieces))
        save_arrays(paths.PIXELS, pixels=stream)
        decoded.pixels = np.empty(0)  # Windows cannot delete a file that is mapped

    number = {name: at for at, name in enumerate(classes)}
    label = np.array([number.get(entry.label, -1) for entry in entries])
    counts = {name: np.bincount(label[side == name], minlength=len(classes)).tolist() for name in SPLITS}
    table = [(e.path, e.label, s, "; ".join(n)) for e, s, n in zip(entries, split.side, split.notes, strict=True)]
    table += [(entry.path, entry.label, SKIPPED, entry.problem) for entry in listing.entries if entry.problem]
    chosen = {f"preprocess.{name}": value for name, value in settings.flat().items()}
    chosen |= {f"preprocess.{entry.split}": "given" for entry in entries if entry.split}
    chosen["preprocess.size"] = [rule.height, rule.width]
    summary = _summary(classes, counts, table, entries, split)
    facts = Facts(
        params.dataset, listing.digest(), listing.reading, listing.credit, classes, counts, rule, kind, listing.mirror,
        listing.settings | chosen, summary,
    )  # fmt: skip
    names, hashes = np.array([entry.path for entry in entries]), np.array([entry.hash for entry in entries], "S")
    data = Dataset(facts, map_arrays(paths.PIXELS)["pixels"], names, hashes, label, split.group, side)
    return Prepared(data, table, decoded.sizes, split.copies, decoded.reused)


def _kind_and_rule(typical: tuple[int, int], params: Params, backbone_side: Callable[[], int]) -> tuple[str, ImageRule]:
    size, kind = params.preprocess.size, params.model.kind
    longest = max(typical if size == AUTO else size)
    if kind == AUTO:
        kind = "pretrained" if longest > SMALL or params.model.backbone != AUTO else "cnn"
    if size == AUTO and longest > SMALL and kind == "pretrained":
        size = [backbone_side()]
    elif size == AUTO:
        size = [max(8, round(side * min(1, SMALL / longest))) for side in typical]
    return kind, ImageRule(size[0], size[-1], params.preprocess.resize)


def _refuse_heavy_losses(entries: list[Entry], settings: PreprocessSettings) -> None:
    """An unlabelled folder of test images, or one beside the splits, is no loss."""
    expected = [entry for entry in entries if entry.label or entry.split != TEST]
    expected = [entry for entry in expected if not entry.problem.startswith("outside")]
    lost = [entry for entry in expected if entry.problem]
    if len(lost) == len(expected) or len(lost) > settings.max_skipped * len(expected):
        examples = "".join(f"\n  {entry.path}: {entry.problem}" for entry in lost[:10])
        raise UserError(
            f"{len(lost):,} of {len(expected):,} images cannot be used, such as:{examples}\n"
            "Mend or remove them. To go on without them, raise preprocess.max_skipped in params.yaml."
        )


def _one_against_rest(entries: list[Entry], positive: str | None) -> list[Entry]:
    if positive is None:
        return entries
    labels = {folded(entry.label): entry.label for entry in entries}
    if not (name := labels.get(folded(positive))):
        known = natsorted(labels.values())
        raise UserError(
            f"params.yaml: preprocess.positive is {positive}, which is no class. {suggest(positive, known)}"
        )
    return [entry if entry.label == name else replace(entry, label=f"not {name}") for entry in entries]


def _classes(entries: list[Entry], split: Split, positive: str | None) -> list[str]:
    """In natural order, except that a chosen positive class comes last."""
    names = {entry.label for entry, side in zip(entries, split.side, strict=True) if side == TRAIN}
    missing = [name for name in (VALIDATION, TEST) if name not in split.side]
    if len(names) < 2 or missing:
        reasons = dict.fromkeys(
            notes[0] for notes, side in zip(split.notes, split.side, strict=True) if side == SKIPPED
        )
        lack = f"only {len(names)} class can be trained on" if len(names) < 2 else f"the {missing[0]} split is empty"
        raise UserError(
            f"A classifier needs at least two classes and three splits, but {lack}."
            + "".join(f"\n  Skipped: {reason}." for reason in list(reasons)[:10])
            + "\nAdd images. If different pictures are taken for copies, set preprocess.near_copies to false."
        )
    return sorted(natsorted(sorted(names)), key=lambda name: folded(name) == folded(positive or ""))


def _is_grey(pixels: np.ndarray, rows: np.ndarray) -> bool:
    pieces = (pixels[piece] for piece in pieces_of(rows, pixels))
    return all(
        (images[..., 0] == images[..., 1]).all() and (images[..., 0] == images[..., 2]).all() for images in pieces
    )


def _summary(
    classes: list[str],
    counts: dict[str, list[int]],
    table: list[tuple[str, str, str, str]],
    entries: list[Entry],
    split: Split,
) -> list[str]:
    sizes = ", ".join(f"{sum(counts[name]):,} {name}" for name in SPLITS)
    lines = [f"{len(classes):,} classes ({', '.join(classes[:10])}{', ...' * (len(classes) > 10)}); {sizes} images."]
    if split.copies:
        conflicts = sum(len({entries[row].label for row in rows}) > 1 for rows in split.copies)
        lines.append(
            f"Pictures with exact or near copies: {len(split.copies):,} (up to {max(map(len, split.copies))} each), "
            f"each kept on one side; {conflicts:,} with conflicting labels."
        )
    if split.repeats:
        lines.append(f"Left out because a given validation or test split repeats them: {split.repeats:,} images.")
    skipped = [(path, note.partition(";")[0]) for path, _, side, note in table if side == SKIPPED]
    reasons, example = Counter(reason for _, reason in skipped), {reason: path for path, reason in reversed(skipped)}
    if len(skipped) <= 10:
        return lines + [f"Skipped {path}: {reason}." for path, reason in skipped]
    lines += [f"Skipped {count:,}, such as {example[reason]}: {reason}." for reason, count in reasons.most_common(10)]
    return [*lines, f"{paths.IMAGES.as_posix()} names all {len(skipped):,} skipped images."]
