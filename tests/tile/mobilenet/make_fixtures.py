"""Writes the files in this folder: narrow MobileNets with seeded weights, and the logits that PyTorch gets from them.

timm and Transformers build the models, and the safetensors package stores them, so the names and layouts are those of
the published checkpoints. Run it again only to change the fixtures; it needs those three packages and torch.
"""

import json
from pathlib import Path
from typing import Any

import safetensors.torch
import timm.models.efficientnet
import torch
import transformers

FOLDER = Path(__file__).parent


def image() -> Any:
    """The same as `patterned_image` in mobilenet_test.cpp."""
    i = torch.arange(224 * 224 * 3)
    return ((i * i % 251) / 125.0 - 1).reshape(1, 224, 224, 3).permute(0, 3, 1, 2)


def logits_of(model: Any, images: Any) -> Any:
    output = model(images)
    return getattr(output, "logits", output)


def write(name: str, model: Any, stored: Any) -> list[float]:
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
            module.weight.uniform_(0.5, 2.5)
            module.bias.uniform_(0.0, 1.0)
        elif isinstance(module, torch.nn.Linear):
            module.weight.normal_()
            module.bias.normal_()
    logits_of(model.train(), torch.rand(4, 3, 224, 224) * 2 - 1)
    tensors = {key: t.to(stored) if t.is_floating_point() else t for key, t in model.state_dict().items()}
    safetensors.torch.save_file(tensors, FOLDER / f"{name}.safetensors", metadata={"format": "pt"})
    model.load_state_dict(tensors)
    return [float(x) for x in logits_of(model.eval().double(), image().double())[0]]


def main() -> None:
    torch.manual_seed(1)
    torch.set_grad_enabled(False)

    def from_timm() -> Any:
        return timm.models.efficientnet._gen_mobilenet_v1("mobilenetv1_100", 1 / 64, num_classes=10)

    config = transformers.MobileNetV1Config(depth_multiplier=1 / 32, min_depth=4, num_labels=11)
    logits = {
        "timm": write("timm", from_timm(), torch.float32),
        "timm_f16": write("timm_f16", from_timm(), torch.float16),
        "timm_bf16": write("timm_bf16", from_timm(), torch.bfloat16),
        "transformers": write("transformers", transformers.MobileNetV1ForImageClassification(config), torch.float32),
    }
    (FOLDER / "logits.json").write_text(json.dumps(logits, indent=1) + "\n")


if __name__ == "__main__":
    main()
