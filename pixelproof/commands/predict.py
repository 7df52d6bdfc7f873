"""`pixelproof predict`."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from tabulate import tabulate

from pixelproof.commands.choose import choose_model
from pixelproof.core.arrays import spans
from pixelproof.core.console import progress, say, warn
from pixelproof.core.errors import UserError
from pixelproof.core.files import write_csv, write_json
from pixelproof.images.decode import decode
from pixelproof.inference.classifier import Classifier, Prediction
from pixelproof.sources.archives import is_archive
from pixelproof.sources.tree import find_files, images_in

DRAWN = 24


def predict_files(
    given: Sequence[Path], reference: str | None, output: Path | None, top: int, figure: Path | None
) -> None:
    if output and output.suffix.lower() not in (".csv", ".json"):
        raise UserError(f"--output is {output}, but it must end in .csv or .json.")
    if figure and figure.suffix.lower() != ".png":
        raise UserError(f"--figure is {figure}, but it must end in .png.")
    for option, path in (("--output", output), ("--figure", figure)):
        if path and path.exists() and not _is_ours(path):
            raise UserError(f"{path} exists, and does not hold earlier predictions. Choose another {option}.")
    files = _gather(given)
    model = choose_model(reference)
    warn(f"Model: {model}")
    sources, predictions = list(files.values()), []
    with progress("Labelling", len(sources)) as bar:
        for span in spans(len(sources), 256):
            predictions += [answer.with_top(max(top, 3)) for answer in model.predict(sources[span])]
            bar.update(len(sources[span]))
    answers = dict(zip(files, predictions, strict=True))

    if not output:
        say(
            tabulate(
                [_line(name, answer, top) for name, answer in answers.items()],
                ("image", "prediction", "confidence", "next likeliest"),
                disable_numparse=True,
            )
        )
    elif output.suffix.lower() == ".json":
        write_json(output, [{"path": name, **vars(answer.with_top(top))} for name, answer in answers.items()])
    else:
        rows = (
            [name, a.prediction, a.confidence, a.unsure, _likeliest(a, top), a.error] for name, a in answers.items()
        )
        write_csv(output, ["path", "prediction", "confidence", "unsure", "top", "error"], rows)
    labelled = {name: answer for name, answer in answers.items() if not answer.error}
    if output:
        say(f"Labelled {len(labelled):,} of {len(answers):,} files. Wrote {output}.")
    if not labelled:
        raise UserError("None of the files could be read as an image.")
    if figure:
        _draw(model, dict(islice(labelled.items(), DRAWN)), files, figure)


def _is_ours(output: Path) -> bool:
    """A photograph, or a table of labels that someone typed, must not be overwritten."""
    with output.open("rb") as file:
        start = file.read(5000)
    if output.suffix.lower() == ".png":
        return b"tEXtSoftware\0pixelproof" in start
    return not start or start.startswith(b"path,prediction,") or (start.startswith(b"[") and b'"unsure"' in start)


def _gather(given: Sequence[Path]) -> dict[str, str]:
    """From the name to show to the file to read."""
    files: dict[str, str] = {}
    for path in given:
        if path.is_dir() or (is_archive(path.name) and path.exists()):
            tree = find_files(path)
            files |= {(path / name).as_posix(): tree[name] for name in images_in(tree)}
        else:
            files[path.as_posix()] = str(path)
    if not files:
        raise UserError(f"There are no images in {', '.join(map(str, given))}. Name a folder that has some.")
    return files


def _likeliest(answer: Prediction, top: int) -> str:
    return "; ".join(f"{name} {share:.3f}" for name, share in islice(answer.probabilities.items(), top))


def _line(name: str, answer: Prediction, top: int) -> list[str]:
    if answer.error:
        return [name, "", "", answer.error]
    others = [f"{other} ({share:.1%})" for other, share in answer.probabilities.items() if other != answer.prediction]
    return [
        name,
        str(answer.prediction),
        f"{answer.confidence:.1%}" + " unsure" * bool(answer.unsure),
        ", ".join(others[: top - 1]),
    ]


def _draw(model: Classifier, answers: dict[str, Prediction], files: dict[str, str], path: Path) -> None:
    from pixelproof.figures.canvas import save
    from pixelproof.figures.examples import with_probabilities

    images = [decode(files[name], model.about.rule).pixels for name in answers]
    probabilities, chosen = zip(
        *((answer.probabilities, answer.prediction) for answer in answers.values()), strict=True
    )
    save(with_probabilities(model.about.name, images, probabilities, chosen, list(answers)), path)
    say(f"Wrote {path}.")
