"""From torch networks to a model file, and back."""

import json
import logging
import warnings
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from fuzzyseg.core.errors import InputError
from fuzzyseg.core.network.model import Model, blank_inputs
from fuzzyseg.core.network.signature import FORMAT, NETWORKS, VERSION
from fuzzyseg.training.unet import Networks

_HALF = ".half"  # ends the name of weights that are stored in 16 bits


def model_content(networks: Networks, terms: str) -> bytes:
    """The bytes of an ONNX file. `terms` say what the weights may be used for."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    # Sides of 1 at the coarsest level would be taken for constants.
    samples = {
        name: torch.zeros(*blank.shape[:2], *(2 * side for side in blank.shape[2:]))
        for name, blank in blank_inputs().items()
    }
    free_sides = {
        name: {axis: each.multiple * torch.export.Dim(f"{name}{axis}") for axis in axes}
        for name, each in NETWORKS.items()
        for axes in [range(2, 2 + each.ndim)]
    }
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            networks.eval(),
            kwargs=samples,
            output_names=[name for each in NETWORKS.values() for name in each.outputs],
            dynamic_shapes=free_sides,
            opset_version=18,
            optimize=False,  # so that the weights keep their names, and can be trained on
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    _strip(model)
    _halve_weights(model.graph)
    facts = {"format": FORMAT, "version": str(VERSION), "widths": json.dumps(networks.widths)}
    helper.set_model_props(model, facts | {"terms": terms})
    return model.SerializeToString()


def networks_of(model: Model) -> Networks:
    stored = onnx.load_from_string(model.content).graph.initializer
    try:
        networks = Networks(json.loads(model.metadata["widths"]))
        weights = {each.name.removesuffix(_HALF): each for each in stored}
        for name, tensor in networks.state_dict().items():
            if tensor.is_floating_point():
                tensor.copy_(torch.tensor(numpy_helper.to_array(weights[name])))
    except (KeyError, ValueError, TypeError, RuntimeError):
        raise InputError(f"{model.name} has been altered, so it cannot be trained on.") from None
    return networks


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
        if len(weights.dims) > 2 and weights.data_type == onnx.TensorProto.FLOAT:
            name, values = weights.name, numpy_helper.to_array(weights).astype(np.float16)
            weights.CopyFrom(numpy_helper.from_array(values, name + _HALF))
            cast = helper.make_node("Cast", [name + _HALF], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)
