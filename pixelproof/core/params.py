"""Read params.yaml, and refuse what is wrong with it before any work."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from pixelproof.core import paths
from pixelproof.core.errors import UserError, suggest
from pixelproof.core.files import read_yaml
from pixelproof.core.kinds import refuse_unused
from pixelproof.core.settings import AUTO, Params, Range, Section

S = TypeVar("S", bound=Section)


def load_params(path: Path = paths.PARAMS) -> Params:
    params = parse(Params, read_yaml(path), str(path))
    if params.model.kind != AUTO:
        refuse_unused(params, params.model.kind)
    for name, bounds in params.tune.space.items():
        if name not in searchable():
            raise UserError(f"{path}: tune.space names {name}, which cannot be searched. {suggest(name, searchable())}")
        for value in bounds.choices or (bounds.low, bounds.high):
            checked({name: value}, f"{path}, in tune.space")
    return params


def searchable() -> list[str]:
    """Settings that may be `auto`, less those that earlier stages build on."""
    earlier = ("fetch.", "preprocess.", "tune.", "model.kind", "model.backbone")
    return [name for name, value in Params().flat().items() if value == AUTO and not name.startswith(earlier)]


def checked(values: Mapping[str, Any], origin: str) -> dict[str, Any]:
    """Dotted settings, validated and in their declared types."""
    nested: dict[str, Any] = {}
    for dotted, value in values.items():
        section, _, name = dotted.rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[name] = value
    flat = parse(Params, nested, origin).flat()
    return {name: flat[name] for name in values}


def parse(schema: type[S], content: Any, origin: str) -> S:
    try:
        return schema.model_validate(content)
    except ValidationError as error:
        problems = dict.fromkeys(f"{origin}: {_explain(schema, problem)}" for problem in error.errors())
        raise UserError("\n".join(problems)) from None


def _explain(schema: type[Section], problem: Any) -> str:
    names, description, value = [], None, problem["input"]
    for part in problem["loc"]:
        if field := schema.model_fields.get(part):
            names.append(part)
            description = field.description
            if not (isinstance(field.annotation, type) and issubclass(field.annotation, Section)):
                break
            schema = field.annotation
    if problem["type"] in ("extra_forbidden", "invalid_key"):
        valid = [*Range.model_fields] if description else [*schema.model_fields, *schema().flat()]
        return f"{'.'.join(map(str, problem['loc']))} is not a setting. {suggest(problem['loc'][-1], valid)}"
    if problem["type"] == "value_error" and isinstance(value, dict):
        return f"{'.'.join(problem['loc']) or 'as a whole'}: {problem['ctx']['error']}."
    shown = "empty" if value is None else value
    message = f"{'.'.join(names) or 'the file'} is {shown}, but it is {description or 'made of `name: value` lines'}."
    if problem["type"] == "literal_error":
        message += f" {suggest(value, problem['ctx']['expected'].split(chr(39))[1::2])}"
    return message
