"""One model from networks that were trained side by side, each with `train --networks`.

python benchmarks/join_models.py OUT.onnx BASE.onnx NETWORK=MODEL.onnx [NETWORK=MODEL.onnx ...]
"""

import sys
from pathlib import Path

from fuzzyseg.core.network.model import read_model
from fuzzyseg.core.network.signature import NETWORKS
from fuzzyseg.training.model_files import model_content, scans_seen_by

if __name__ == "__main__":
    output, base, *others = sys.argv[1:]
    paths = dict.fromkeys(NETWORKS, base) | dict(each.split("=", 1) for each in others)
    models = {name: read_model(Path(path)) for name, path in paths.items()}
    graphs = {name: model.graph_content(name) for name, model in models.items()}
    terms, seen = read_model(Path(base)).metadata["terms"], map(scans_seen_by, models.values())
    Path(output).write_bytes(model_content(graphs, terms, set().union(*seen)))
