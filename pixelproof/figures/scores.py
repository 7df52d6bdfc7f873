"""Figures of scores and curves."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pixelproof.evaluation.metrics import Curve, Results, ratio
from pixelproof.figures.canvas import BLUE, GREEN, GREY, ORANGE, panels, room_for, short

MOST_CLASSES = 30  # past this, the matrix shows the most confused


def confusion(results: Results, classes: list[str], title: str = "Confusion on the test split") -> Figure:
    matrix = results.confusion()
    shares, shown = ratio(matrix, matrix.sum(1, keepdims=True)), np.arange(len(classes))
    if len(classes) > MOST_CLASSES:
        pairs = np.ravel([pair[:2] for pair in results.confused_pairs(500)]).astype(int)
        shown = np.sort(list(dict.fromkeys([*pairs, *shown]))[:MOST_CLASSES])
        title += f": the {MOST_CLASSES} most confused of {len(classes):,} classes"
    matrix, shares = matrix[np.ix_(shown, shown)], shares[np.ix_(shown, shown)]
    names = [short(classes[label]) for label in shown]
    side = min(8.5, max(3, 0.42 * len(names)))
    slanted = max(map(len, names)) > (10 if len(names) <= 3 else 3 if len(names) <= 20 else 2)
    bottom = 0.3 + 0.72 * room_for(names) if slanted else 0.55
    figure, [axes] = panels(width=side, height=side, left=0.35 + room_for(names), bottom=bottom, right=0.4)
    axes.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1, interpolation="nearest")  # the root shows rare mistakes
    for row, column in np.argwhere(matrix):
        colour = "white" if shares[row, column] > 0.35 else "black"
        axes.text(
            column, row, matrix[row, column], ha="center", va="center", color=colour, size=8 if len(names) < 20 else 6.5
        )
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axes.set_xticks(range(len(names)), names, **slant)
    axes.set_yticks(range(len(names)), names)
    axes.set(title=title, xlabel="prediction", ylabel="label")
    return figure


def roc(results: Results, classes: list[str]) -> Figure:
    """With many classes, the weakest are named and the rest are grey."""
    if len(classes) == 2:
        return roc_of({classes[1]: results.curve(1)}, "ROC")
    aucs = results.class_aucs()
    labels = [label for label in np.argsort(aucs) if np.isfinite(aucs[label])]
    named = {classes[label]: results.curve(label) for label in (sorted(labels) if len(labels) <= 10 else labels[:10])}
    title = "ROC, each class against the rest" + (" (the 10 weakest are named)" if len(labels) > 10 else "")
    figure = roc_of(named, title, micro=results.overall_curve())
    rest = [np.stack(results.curve(label).roc(40), 1) for label in labels[10:200]]
    figure.axes[0].add_collection(LineCollection(rest, colors=GREY, linewidths=0.5, alpha=0.4, zorder=0))
    return figure


def roc_of(curves: Mapping[str, Curve], title: str, micro: Curve | None = None) -> Figure:
    figure, [axes] = panels(width=5, height=4.4)
    styles: list[tuple[str, Curve, dict[str, Any]]] = [(name, curve, {"lw": 1.3}) for name, curve in curves.items()]
    styles += [("micro average", micro, {"color": "black", "lw": 2, "ls": ":"})] if micro else []
    styles = [style for style in styles if style[1].defined]
    lines = [axes.plot(*curve.roc(300), **style)[0] for _, curve, style in styles]
    axes.plot([0, 1], [0, 1], color=GREY, lw=0.8, ls="--")
    names = [f"{short(name, 34)}: AUC {curve.auc():.4f}" for name, curve, _ in styles]
    axes.legend(lines, names, loc="lower right", fontsize=8, frameon=True, edgecolor="none")
    axes.set(title=title, xlabel="false positive rate", ylabel="true positive rate", xlim=(-0.01, 1), ylim=(0, 1.01))
    return figure


def learning(history: list[dict[str, float]]) -> Figure:
    figure, both = panels(2, width=3.9, height=3)
    epochs = range(1, len(history) + 1)
    for axes, score in zip(both, ("accuracy", "loss"), strict=True):
        for prefix, name, colour in (("train", "training", BLUE), ("val", "validation", ORANGE)):
            axes.plot(epochs, [epoch[f"{prefix}_{score}"] for epoch in history], ".-", color=colour, label=name)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        axes.set(title=f"{score.capitalize()} by epoch", xlabel="epoch")
    both[0].legend(loc="lower right")
    return figure


def calibration(results: Results, error: float) -> Figure:
    figure, [axes] = panels(width=4, height=3.6)
    confidence, accuracy, count = results.reliability()
    axes.plot([0, 1], [0, 1], color=GREY, lw=0.8, ls="--")
    axes.scatter(confidence, accuracy, 12 + 300 * count / count.sum(), BLUE, clip_on=False)
    axes.set(title=f"Calibration: off by {error:.3f} on average", xlim=(0, 1), ylim=(0, 1))
    axes.set(xlabel="confidence (larger dots hold more images)", ylabel="share that is right")
    return figure


def thresholds(curve: Curve, positive: str, threshold: float | None, origin: str) -> Figure:
    figure, [trade, together] = panels(2, width=3.9, height=3.2)
    threshold = 0.5 if threshold is None else threshold
    trade.plot(curve.thresholds, curve.precision, color=BLUE, label="precision")
    trade.plot(curve.thresholds, curve.recall, color=GREEN, label="recall")
    trade.axvline(threshold, color=ORANGE, ls="--", label=f"threshold {threshold:.3f}")
    trade.set(title=f"By threshold, for {short(positive)}", xlabel="threshold", xlim=(0, 1), ylim=(0, 1.02))
    trade.legend(loc="lower center", frameon=True, edgecolor="none", framealpha=1)
    together.plot(curve.recall, curve.precision, color=BLUE, drawstyle="steps-pre")
    used = np.flatnonzero(curve.thresholds >= threshold)[-1:]
    together.plot(curve.recall[used], curve.precision[used], "o", color=ORANGE)
    together.set(
        title=f"Precision and recall, {origin}", xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.02)
    )
    return figure


def search(tuned: Mapping[str, Any]) -> Figure:
    """The search's history, what mattered, and each trial as a line through its settings."""
    figure, [history, importance, parallel] = panels(3, width=2.9, height=2.8, left=1.05, right=0.6)
    trials = tuned["trials"]
    complete = [trial for trial in trials if trial["loss"] is not None]
    numbers, losses = [trial["number"] for trial in complete], [trial["loss"] for trial in complete]
    history.plot(numbers, np.minimum.accumulate(losses), color=GREY, drawstyle="steps-post")
    history.plot(numbers, losses, "o", color=BLUE)
    chosen = losses[numbers.index(tuned["best"])]
    history.plot(tuned["best"], chosen, "o", ms=11, mfc="none", mec=ORANGE, mew=2)
    stopped = [trial["number"] for trial in trials if trial["loss"] is None]
    history.plot(stopped, [0.97] * len(stopped), "x", color=GREY, transform=history.get_xaxis_transform())
    history.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    title = "Search history" if chosen == min(losses) else "None clearly beat the defaults"
    history.set(title=title, xlabel="trial (ring: chosen; cross: stopped early)", ylabel="validation loss")

    importance.barh(
        [name.rpartition(".")[2] for name in tuned["importance"]], tuned["importance"].values(), 0.5, color=BLUE
    )
    importance.set(title="Importance", xlim=(0, 1))
    importance.invert_yaxis()
    if not tuned["importance"]:
        importance.set(xticks=[], yticks=[])
        importance.text(0.5, 0.5, "too few trials to tell", ha="center", color=GREY, transform=importance.transAxes)

    columns = {name: [trial["values"][name] for trial in trials] for name in trials[0]["values"]}
    heights = []
    for at, values in enumerate(columns.values()):
        keys = [value if isinstance(value, int | float) else str(value) for value in values]
        ranked = sorted(set(keys), key=lambda key: (isinstance(key, str), key))
        heights.append([ranked.index(key) / max(1, len(ranked) - 1) for key in keys])
        parallel.axvline(at, color=GREY, lw=0.8)
        for height, key in ((-0.08, ranked[0]), (1.04, ranked[-1])):
            parallel.text(at, height, f" {key:.3g}" if isinstance(key, float) else f" {key}", size=8)
    for trial, line in zip(trials, np.transpose(heights), strict=True):
        rank = sorted(losses).index(trial["loss"]) / len(losses) if trial["loss"] is not None else None
        style = {"color": GREY, "lw": 0.6, "ls": ":"} if rank is None else {"color": colormaps["Blues"](1 - 0.7 * rank)}
        parallel.plot(
            line, marker=".", **style | ({"color": ORANGE, "lw": 2.5} if trial["number"] == tuned["best"] else {})
        )
    parallel.set_xticks(range(len(columns)), [name.rpartition(".")[2] for name in columns])
    parallel.set(title="Trials (darker is better)", yticks=[], ylim=(-0.1, 1.12))
    parallel.spines["left"].set_visible(False)
    return figure
