"""One model from networks that were trained side by side, each with `train --networks`.

python benchmarks/join_models.py OUT.onnx BASE.onnx NETWORK=MODEL.onnx [NETWORK=MODEL.onnx ...]
"""

import sys
from pathlib import Path

from fuzzyseg.core.network.model import read_model
from fuzzyseg.core.network.signature import NETWORKS
from fuzzyseg.training.model_files import model_content

if __name__ == "__main__":
    output, base, *others = sys.argv[1:]
    paths = dict.fromkeys(NETWORKS, base) | dict(each.split("=", 1) for each in others)
    graphs = {name: read_model(Path(path)).graph_content(name) for name, path in paths.items()}
    Path(output).write_bytes(model_content(graphs, read_model(Path(base)).metadata["terms"]))
