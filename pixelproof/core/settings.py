"""Every setting of params.yaml. A description completes the sentence "it is ...", which a bad value is told."""

import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, WrapValidator, model_validator

AUTO: Any = "auto"
KNOBS = ("lr", "dropout", "filters")
T = TypeVar("T")


def _pass_auto(value: Any, validate: Callable[[Any], Any]) -> Any:
    return AUTO if isinstance(value, str) and value.lower() == AUTO else validate(value)


def _refuse_yes_or_no(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("not a number")
    return value


def _check_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(str(error)) from None
    return pattern


# A setting that may be `auto` keeps its plain type, since it is settled before anything computes with it.
OrAuto = Annotated[T, WrapValidator(_pass_auto)]
Number = Annotated[T, BeforeValidator(_refuse_yes_or_no)]
Word = Annotated[T, BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)]
Several = Annotated[list[T], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]
Count = Annotated[Number[int], Field(ge=1)]
Positive = Annotated[Number[float], Field(gt=0)]
Share = Annotated[Number[float], Field(ge=0, lt=1)]
OpenShare = Annotated[Number[float], Field(gt=0, lt=1)]
Angle = Annotated[Number[float], Field(ge=0, le=180)]
Seed = Annotated[Number[int], Field(ge=0, lt=2**31)]
BlockLayer = Annotated[Word[str], Field(pattern=r"^(conv( same| valid)?|pool|batch_norm|dropout( 0?\.\d+)?)$")]
HeadLayer = Annotated[Word[str], Field(pattern=r"^(dense [1-9]\d*|batch_norm|dropout( 0?\.\d+)?)$")]


def setting(default: Any, description: str) -> Any:
    return Field(default, description=description)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    def flat(self) -> dict[str, Any]:
        """The settings by their dotted names."""
        values: dict[str, Any] = {}
        for name, value in vars(self).items():
            if isinstance(value, Section):
                values |= {f"{name}.{key}": inner for key, inner in value.flat().items()}
            else:
                values[name] = value
        return values

    def replace(self, values: Mapping[str, Any]) -> Self:
        """A copy with some settings changed, given by their dotted names."""
        changes: dict[str, Any] = {}
        for dotted, value in values.items():
            name, _, rest = dotted.partition(".")
            changes[name] = (changes.get(name) or getattr(self, name)).replace({rest: value}) if rest else value
        return self.model_copy(update=changes)

    def settle(self, values: Mapping[str, Any]) -> Self:
        """A copy in which `values` fill in the settings that are still `auto`."""
        current = self.flat()
        return self.replace({name: value for name, value in values.items() if current.get(name) == AUTO})


class FetchSettings(Section):
    layout: OrAuto[Word[Literal["folders", "table", "names"]]] = setting(AUTO, "folders, table or names")
    table: OrAuto[str] = setting(AUTO, "the path of a table inside the data set")
    file_column: OrAuto[str] = setting(AUTO, "a column's name")
    label_column: OrAuto[str] = setting(AUTO, "a column's name")
    group_column: OrAuto[str | None] = setting(AUTO, "a column's name, or null")
    group_pattern: Annotated[str, AfterValidator(_check_pattern)] | None = setting(None, "a regular expression")


class PreprocessSettings(Section):
    size: OrAuto[Annotated[Several[Annotated[int, Field(ge=8, le=1024)]], Field(min_length=1, max_length=2)]] = setting(
        AUTO, "a side, or [height, width], from 8 to 1024 pixels"
    )
    resize: Word[Literal["stretch", "pad", "crop"]] = setting("stretch", "stretch, pad or crop")
    test: OpenShare = setting(0.2, "a share between 0 and 1")
    validation: OpenShare = setting(0.1, "a share between 0 and 1")
    split_seed: Seed = setting(0, "a whole number from 0")
    near_copies: bool = setting(True, "true or false")
    positive: str | None = setting(None, "a class's name, or null")
    max_skipped: Annotated[Number[float], Field(ge=0, le=1)] = setting(0.25, "a share from 0 to 1")


class AugmentSettings(Section):
    mirror: OrAuto[bool] = setting(AUTO, "true or false")
    shift: OrAuto[Share] = setting(AUTO, "a share of the side, from 0 to under 1")
    rotate: OrAuto[Angle] = setting(AUTO, "an angle from 0 to 180 degrees")
    zoom: OrAuto[Share] = setting(AUTO, "a share from 0 to under 1")
    shear: OrAuto[Annotated[Angle, Field(le=60)]] = setting(AUTO, "an angle from 0 to 60 degrees")
    brightness: OrAuto[Share] = setting(AUTO, "a share from 0 to under 1")
    contrast: OrAuto[Share] = setting(AUTO, "a share from 0 to under 1")
    fresh: bool = setting(True, "true or false")
    copies: Annotated[Number[int], Field(ge=0, le=100)] = setting(0, "a whole number from 0 to 100")
    originals: bool = setting(True, "true or false")

    @model_validator(mode="after")
    def _leave_something(self) -> Self:
        if not self.originals and not self.copies:
            raise ValueError("originals is false and copies is 0, which leaves nothing to train on. Change either")
        return self


class ModelSettings(Section):
    kind: OrAuto[Word[Literal["cnn", "pretrained", "plain_cnn", "mlp", "custom", "sgd", "forest", "constant"]]] = (
        setting(AUTO, "cnn, pretrained, plain_cnn, mlp, custom, sgd, forest or constant")
    )
    backbone: OrAuto[str] = setting(AUTO, "a backbone's name, a Hugging Face id or a folder")
    fine_tune: bool = setting(False, "true or false")
    scaling: OrAuto[Word[Literal["none", "unit", "channel", "pixel"]]] = setting(AUTO, "none, unit, channel or pixel")
    block: OrAuto[list[BlockLayer]] = setting(AUTO, "a list like [conv valid, conv same, batch_norm, pool, dropout]")
    head: OrAuto[list[HeadLayer]] = setting(AUTO, "a list like [dense 256, batch_norm, dropout 0.5]")
    alpha: OrAuto[Positive] = setting(AUTO, "a number above 0")
    trees: OrAuto[Count] = setting(AUTO, "a whole number from 1")
    leaf_size: OrAuto[Count] = setting(AUTO, "a whole number from 1")


class Range(Section):
    """Where the search looks for one setting."""

    low: int | float | None = None
    high: int | float | None = None
    log: bool = False
    choices: list[Any] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        bounded = self.low is not None and self.high is not None and self.low < self.high
        if bounded == bool(self.choices) or (self.log and (self.low or 0) <= 0):
            raise ValueError("give either choices, or a low below a high (and above 0 with log)")
        return self


class TuneSettings(Section):
    trials: OrAuto[Annotated[Number[int], Field(ge=0)]] = setting(AUTO, "a whole number from 0")
    space: dict[str, Range] = setting({}, "a mapping from settings to ranges, like lr: {low: 0.0001, high: 0.01}")


class TrainSettings(Section):
    effort: OrAuto[Word[Literal["quick", "normal", "thorough"]]] = setting(AUTO, "quick, normal or thorough")
    epochs: OrAuto[Count] = setting(AUTO, "a whole number from 1")
    batch_size: OrAuto[Count] = setting(AUTO, "a whole number from 1")
    optimizer: OrAuto[Word[Literal["adam", "sgd"]]] = setting(AUTO, "adam or sgd")
    label_smoothing: OrAuto[Share] = setting(AUTO, "a share from 0 to under 1")
    class_weights: OrAuto[bool | Literal["partial"]] = setting(AUTO, "true, false or partial")
    patience: Count | None = setting(None, "a whole number from 1, or null")
    precision: OrAuto[Word[Literal["float32", "bfloat16"]]] = setting(AUTO, "float32 or bfloat16")
    folds: Annotated[int, Field(ge=2, le=20)] | None = setting(None, "a whole number from 2 to 20, or null")
    sure_accuracy: OpenShare = setting(0.95, "a share between 0 and 1")
    wanted_precision: OpenShare | None = setting(None, "a share between 0 and 1, or null")
    wanted_recall: OpenShare | None = setting(None, "a share between 0 and 1, or null")

    @model_validator(mode="after")
    def _want_one(self) -> Self:
        if self.wanted_precision and self.wanted_recall:
            raise ValueError("one threshold cannot serve both wanted_precision and wanted_recall. Set one to null")
        return self


class EvaluateSettings(Section):
    beta: Positive = setting(2.0, "a number above 0")
    gallery: Annotated[Number[int], Field(ge=0, le=5000)] = setting(120, "a whole number from 0 to 5000")


class Params(Section):
    dataset: str = setting("datasets/digits.yaml", "the path of a folder, an archive, an .npz or a card")
    lr: OrAuto[Positive] = setting(AUTO, "a number above 0, like 0.001")
    dropout: OrAuto[Share] = setting(AUTO, "a share from 0 to under 1")
    filters: OrAuto[Annotated[Several[Annotated[Count, Field(le=2048)]], Field(min_length=1, max_length=8)]] = setting(
        AUTO, "the first block's width, or a list with each block's, from 1 to 2048"
    )
    seed: Seed = setting(0, "a whole number from 0")
    fetch: FetchSettings = FetchSettings()
    preprocess: PreprocessSettings = PreprocessSettings()
    augment: AugmentSettings = AugmentSettings()
    model: ModelSettings = ModelSettings()
    tune: TuneSettings = TuneSettings()
    train: TrainSettings = TrainSettings()
    evaluate: EvaluateSettings = EvaluateSettings()
