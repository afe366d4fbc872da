"""A model to train the picture network from: ImageNet's ResNet-18, and random weights round it.

pip install safetensors huggingface_hub
python benchmarks/imagenet_start.py OUT.onnx
"""

import sys
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

from fuzzyseg.core.network.model import shipped_model
from fuzzyseg.core.network.signature import NETWORKS
from fuzzyseg.training.model_files import graph_content, model_content
from fuzzyseg.training.networks import new_network

EPSILON = 1e-5  # of the batch normalisation


def folded(published, convolution, norm):
    """The weights and the bias of one layer that does what the two did."""
    gain = published[f"{norm}.weight"] / (published[f"{norm}.running_var"] + EPSILON).sqrt()
    bias = published[f"{norm}.bias"] - gain * published[f"{norm}.running_mean"]
    return published[f"{convolution}.weight"] * gain[:, None, None, None], bias


def adopt(resnet, published):
    weights, resnet.conv1.bias.data = folded(published, "conv1", "bn1")
    resnet.conv1.weight.data = weights.sum(1, keepdim=True)  # grey has all three colours alike
    for number, stage in enumerate(resnet.stages, 1):
        for at, block in enumerate(stage):
            parts = {block.conv1: ("conv1", "bn1"), block.conv2: ("conv2", "bn2")}
            if isinstance(block.downsample, torch.nn.Conv2d):
                parts[block.downsample] = ("downsample.0", "downsample.1")
            for layer, names in parts.items():
                own = (f"layer{number}.{at}.{name}" for name in names)
                layer.weight.data, layer.bias.data = folded(published, *own)


if __name__ == "__main__":
    network, model = new_network("picture"), shipped_model()
    adopt(network.resnet, load_file(hf_hub_download("timm/resnet18.tv_in1k", "model.safetensors")))
    graphs = {name: model.graph_content(name) for name in NETWORKS}
    graphs["picture"] = graph_content("picture", network)
    Path(sys.argv[1]).write_bytes(model_content(graphs, model.metadata["terms"]))
