"""Find a backbone's files, and read how it wants its input."""

import re
from dataclasses import dataclass
from pathlib import Path

from pixelproof.core.console import say
from pixelproof.core.errors import UserError, suggest
from pixelproof.core.files import digest, file_digest, read_json
from pixelproof.core.settings import AUTO

DEFAULT = "efficientnet-b0"
# name: Hugging Face id, revision, input side
NAMED = {
    "resnet18": ("timm/resnet18.a1_in1k", "491b427b45c94c7fb0e78b5474cc919aff584bbf", 224),
    "resnet50": ("timm/resnet50.a1_in1k", "767268603ca0cb0bfe326fa87277f19c419566ef", 224),
    "efficientnet-b0": ("timm/efficientnet_b0.ra_in1k", "1b5383e5f79cc0f7fc067e372f8f26a5fa73f26a", 224),
    "efficientnet-b1": ("timm/efficientnet_b1.ft_in1k", "main", 224),
    "efficientnet-b2": ("timm/efficientnet_b2.ra_in1k", "3577c4a7d84723645311bb5a9e5086f1b62ec8e2", 256),
    "efficientnet-b3": ("timm/efficientnet_b3.ra2_in1k", "0366a75518620e0f2077789202073759f2d61393", 288),
    "efficientnet-b4": ("timm/efficientnet_b4.ra2_in1k", "442c00e15609ff467772913d230768706a406aca", 320),
    "efficientnet-b5": ("timm/efficientnet_b5.sw_in12k_ft_in1k", "main", 448),
    "mobilenetv3": ("timm/mobilenetv3_large_100.ra_in1k", "96f46a1c52932f27492dff66c72378eb99b443a7", 224),
    "dinov2-small": ("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056", 224),
    "vit-base": ("google/vit-base-patch16-224", "3f49326eb077187dfe1c2a2bb15fbd74e6ab91e3", 224),
}
FAMILIES = ("resnet", "efficientnet", "mobilenet", "dinov2", "vit")
WEIGHTS, CONFIG, PROCESSOR = "model.safetensors", "config.json", "preprocessor_config.json"


@dataclass(frozen=True)
class Backbone:
    name: str
    folder: Path
    family: str
    side: int
    mean: list[float]
    deviation: list[float]

    def digest(self) -> str:
        weights = file_digest(self.folder / WEIGHTS)
        return digest(weights, read_json(self.folder / CONFIG), self.side, self.mean, self.deviation)


def input_side(name: str) -> int:
    name = _canonical(name)
    return NAMED[name][2] if name in NAMED else find_backbone(name).side


def find_backbone(name: str) -> Backbone:
    """By a short name, a Hugging Face id (with `@revision` if wanted) or a folder. Downloads once for each machine."""
    name = _canonical(name)
    if name in NAMED:
        folder = _downloaded(*NAMED[name][:2])
    elif Path(name).is_dir():
        folder = Path(name)
    elif match := re.fullmatch(r"(?:hf://)?(\w[\w.-]*/\w[\w.-]*)(?:@(\S+))?", name):
        folder = _downloaded(match[1], match[2] or "main")
    else:
        raise UserError(
            f"params.yaml: model.backbone is {name}, which is no known name, Hugging Face id or folder. "
            + suggest(name, NAMED)
        )
    try:
        (folder / WEIGHTS).stat()
        config = read_json(folder / CONFIG)
        if timm := config.get("pretrained_cfg"):
            architecture, side, mean, deviation = (
                config["architecture"],
                timm["input_size"][1],
                timm["mean"],
                timm["std"],
            )
        else:
            processor = read_json(folder / PROCESSOR)
            architecture, mean, deviation = config["model_type"], processor["image_mean"], processor["image_std"]
            side = processor["crop_size"]["height"] if architecture == "dinov2" else config.get("image_size")
    except (OSError, ValueError, KeyError) as error:
        raise UserError(
            f"model.backbone: {name} is incomplete ({error}). It needs {WEIGHTS} and {CONFIG} as timm saves them, "
            f"or those and {PROCESSOR} as transformers does."
        ) from None
    family = next(
        (family for family in (FAMILIES[:3] if timm else FAMILIES[3:]) if architecture.startswith(family)), ""
    )
    if not family:
        raise UserError(
            f"model.backbone: {name} is a {architecture} that cannot be loaded. Use timm's ResNet, EfficientNet or "
            "MobileNetV3, or DINOv2 or ViT as transformers saves them."
        )
    return Backbone(name, folder, family, side, mean, deviation)


def _canonical(name: str) -> str:
    plain = re.sub(r"[-_ ]", "", name.lower())
    known = (short for short, (hub_id, *_) in NAMED.items() if plain == short.replace("-", "") or name == hub_id)
    return DEFAULT if name == AUTO else next(known, name)


def _downloaded(hub_id: str, revision: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    files = [CONFIG, WEIGHTS] if hub_id.startswith("timm/") else [CONFIG, PROCESSOR, WEIGHTS]
    found = [try_to_load_from_cache(hub_id, file, revision=revision) for file in files]
    if not all(isinstance(path, str) for path in found):
        say(f"Downloading {hub_id}, once for this machine.")
        try:
            found = [hf_hub_download(hub_id, file, revision=revision) for file in files]
        except Exception as error:  # from the hub's client, its HTTP library or the disk
            raise UserError(
                f"Could not download the weights of {hub_id} ({type(error).__name__}). Check the id and the network; "
                f"or save {' and '.join(files)} from https://huggingface.co/{hub_id} in a folder, "
                "and set model.backbone in params.yaml to that folder."
            ) from None
    return Path(found[-1]).parent
