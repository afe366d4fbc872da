"""From torch networks to a model file, and back. `core/network/model.py` describes the file."""

import json
import logging
import re
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import nn

from fuzzyseg.core.errors import InputError
from fuzzyseg.core.network.model import FORMAT, VERSION, Model, described_networks
from fuzzyseg.core.network.signature import NETWORKS
from fuzzyseg.training.networks import new_network

_HALF = ".half"  # ends the name of weights that are stored in 16 bits
_TRAINED_ON = "trained_on"
_OPSET, _IR_VERSION = 18, 10  # the oldest onnxruntime that we support reads these


def model_content(graphs: Mapping[str, bytes], terms: str, trained_on: Iterable[int] = ()) -> bytes:
    """The bytes of a model file.

    `terms` say what the weights may be used for, and `trained_on` has the scans' checksums.
    """
    stored = [numpy_helper.from_array(np.frombuffer(graphs[n], np.uint8), n) for n in NETWORKS]
    outputs = [helper.make_tensor_value_info(e.name, TensorProto.UINT8, e.dims) for e in stored]
    model = helper.make_model(
        helper.make_graph([], "networks", [], outputs, stored),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
    )
    facts = {"format": FORMAT, "version": str(VERSION), "networks": described_networks()}
    facts[_TRAINED_ON] = " ".join(map(str, sorted(trained_on)))
    helper.set_model_props(model, facts | {"terms": terms})
    return model.SerializeToString()


def scans_seen_by(model: Model) -> set[int]:
    """The checksums of those that its file says it was trained on."""
    return set(map(int, re.findall(r"[0-9]{1,10}", model.metadata.get(_TRAINED_ON, ""))))


def graph_content(name: str, network: nn.Module) -> bytes:
    """One network as an ONNX graph that takes images of any size."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    signature = NETWORKS[name]
    # Sides of 1 at the coarsest level would be taken for constants.
    side = 2 * max(signature.multiple, 16)
    samples = {"images": torch.zeros(1, len(signature.images), *[side] * signature.ndim)}
    if signature.context:
        samples["context"] = torch.zeros(1, len(signature.context), *[side // 2] * signature.ndim)
    free = dict.fromkeys(range(2, 2 + signature.ndim), torch.export.Dim.AUTO)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.to(memory_format=torch.contiguous_format).eval(),  # type: ignore[call-overload]
            kwargs=samples,
            output_names=["odds"],
            dynamic_shapes=dict.fromkeys(samples, free),
            opset_version=_OPSET,
            optimize=False,  # so that the weights keep their names, and can be trained on
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    _strip(model)
    _halve_weights(model.graph)
    helper.set_model_props(model, {"size": json.dumps(network.size)})
    return model.SerializeToString()


def network_of(model: Model, name: str) -> nn.Module:
    if model.version < VERSION:
        raise InputError(
            f"{model.name} is a version {model.version} model, which segments but cannot be "
            "trained further; start from the shipped model, with the same cases."
        )
    graph = onnx.load_from_string(model.graph_content(name))
    weights = {each.name.removesuffix(_HALF): each for each in graph.graph.initializer}
    try:
        facts = {each.key: each.value for each in graph.metadata_props}
        network = new_network(name, json.loads(facts["size"]))
        for key, tensor in network.state_dict().items():
            tensor.copy_(torch.tensor(numpy_helper.to_array(weights[key])))
    except (KeyError, ValueError, TypeError, RuntimeError):
        raise InputError(f"{model.name} has been altered, so it cannot be trained on.") from None
    return network


def _strip(model: onnx.ModelProto) -> None:
    """Remove the exporter's notes, which hold paths on the computer that did the training."""
    graph = model.graph
    del graph.value_info[:]
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        del part.metadata_props[:]
        part.doc_string = ""


def _halve_weights(graph: onnx.GraphProto) -> None:
    """onnxruntime widens them again when it opens the file."""
    for weights in graph.initializer:
        if len(weights.dims) > 2 and weights.data_type == TensorProto.FLOAT:
            name, values = weights.name, numpy_helper.to_array(weights).astype(np.float16)
            weights.CopyFrom(numpy_helper.from_array(values, name + _HALF))
            cast = helper.make_node("Cast", [name + _HALF], [name], to=TensorProto.FLOAT)
            graph.node.insert(0, cast)
