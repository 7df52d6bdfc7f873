"""The data report's figures."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, zip_longest

import numpy as np
from matplotlib.figure import Figure

from pixelproof.data.dataset import Dataset, Facts
from pixelproof.figures.canvas import BLUE, GREEN, GREY, ORANGE, grid, panels, room_for, short


def data_figures(
    data: Dataset, sizes: np.ndarray, copies: list[list[int]], skipped: list[tuple[str, str]]
) -> Iterator[tuple[str, Figure]]:
    yield "classes", _classes(data.facts)
    yield "samples", _samples(data)
    if np.ptp(sizes, axis=0).any():
        yield "sizes", _sizes(sizes, data.facts)
    if copies:
        yield "duplicates", _duplicates(data, copies)
    if skipped:
        yield "skipped", _skipped(skipped)


def _classes(facts: Facts) -> Figure:
    count, names = len(facts.classes), [short(name, 30) for name in facts.classes]
    named = count <= 130
    height, left = (max(1.2, 0.17 * count), room_for(names)) if named else (5, 0.8)
    figure, [axes] = panels(width=6, height=height, left=left, right=1.3)
    order = np.arange(count) if named else np.argsort(facts.counts["train"])[::-1]
    start = np.zeros(count)
    for (split, counts), colour in zip(facts.counts.items(), (BLUE, ORANGE, GREEN), strict=True):
        end = start + np.array(counts)[order]
        if named:
            axes.hlines(range(count), start, end, colour, label=split, linewidth=9)
        else:
            axes.fill_betweenx(range(count), start, end, color=colour, label=split, step="mid", linewidth=0)
        start = end
    if named:
        axes.set_yticks(range(count), names)
    axes.set(title="Images in each class", xlabel="images", xlim=0, ylim=(count - 0.5, -0.5))
    axes.set_ylabel("" if named else "classes, by size")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), handlelength=1)
    return figure


def _samples(data: Dataset) -> Figure:
    train = np.random.default_rng(0).permutation(data.rows("train"))
    by_class = [train[data.label[train] == label][:16] for label in range(min(32, len(data.facts.classes)))]
    rows = [row for row in chain.from_iterable(zip_longest(*by_class)) if row is not None][:32]
    rows.sort(key=lambda row: data.label[row])
    names = [short(data.facts.classes[data.label[row]], 17) for row in rows]
    return grid("Training images, as the model sees them", data.pixels[rows], names)


def _sizes(sizes: np.ndarray, facts: Facts) -> Figure:
    figure, [axes] = panels()
    distinct, counts = np.unique(sizes, axis=0, return_counts=True)
    axes.scatter(distinct[:, 1], distinct[:, 0], 10 + 150 * counts / counts.max(), BLUE, alpha=0.4, linewidths=0)
    axes.scatter([facts.rule.width], [facts.rule.height], 70, ORANGE, "x", label="the model's input")
    axes.set(title="Sizes before resizing", xlabel="width", ylabel="height", xlim=0, ylim=0)
    axes.legend(loc="upper left")
    return figure


def _duplicates(data: Dataset, copies: list[list[int]]) -> Figure:
    """Pairs with conflicting labels come first."""
    pairs = [(rows[0], max(rows[1:], key=lambda row: data.label[row] != data.label[rows[0]])) for rows in copies]
    pairs.sort(key=lambda pair: data.label[pair[0]] == data.label[pair[1]])
    rows = list(chain.from_iterable(pairs[:12]))
    names = [*data.facts.classes, "(no class)"]
    captions = [
        f"{short(data.path[row].rpartition('/')[2], 17)}\n{short(names[data.label[row]], 17)}\n{data.split[row]}"
        for row in rows
    ]
    return grid(f"Duplicates, side by side ({len(rows) // 2} of {len(copies):,})", data.pixels[rows], captions)


def _skipped(skipped: list[tuple[str, str]]) -> Figure:
    reasons, example = (
        Counter(reason for _, reason in skipped).most_common(12),
        {reason: path for path, reason in skipped},
    )
    names = [f"{short(reason, 60)}\nsuch as {short(example[reason], 50)}" for reason, _ in reasons]
    figure, [axes] = panels(width=3, height=0.45 * len(names) + 0.2, left=room_for("\n".join(names).splitlines()))
    axes.bar_label(axes.barh(range(len(names)), [count for _, count in reasons], 0.5, color=GREY), padding=3)
    axes.set_yticks(range(len(names)), names)
    axes.set(title=f"Skipped files ({len(skipped):,})", xticks=[], ylim=(len(names) - 0.5, -0.5))
    return figure
