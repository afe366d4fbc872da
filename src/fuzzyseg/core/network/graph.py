"""One ONNX graph in onnxruntime. A graph is data: running it runs no code from its file."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.kernels import thread_count
from fuzzyseg.core.progress import checkpoint

_POLL_SECONDS = 0.02
_SILENT = 4  # onnxruntime's level for fatal errors only


class Graph:
    def __init__(self, content: bytes, name: str) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False  # it would keep a large scan's memory for good
        options.log_severity_level = _SILENT
        try:
            self._session = onnxruntime.InferenceSession(
                content, options, ["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception:  # onnxruntime's errors share no base class
            raise InputError(
                f"{name} is not a fuzzyseg model: it is not a whole ONNX file."
            ) from None
        self.name = name
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def run(self, output: str, feeds: Sequence[Mapping[str, Array]]) -> list[Array]:
        """One output for each feed. Each has a single thread, so their number changes nothing."""
        from onnxruntime import RunOptions

        options = RunOptions()
        options.log_severity_level = _SILENT
        with ThreadPoolExecutor(min(thread_count(), len(feeds)), "fuzzyseg") as pool:
            runs = [pool.submit(self._run, output, feed, options) for feed in feeds]
            try:
                while wait(runs, _POLL_SECONDS).not_done:
                    checkpoint()
            finally:
                options.terminate = True
        return [run.result() for run in runs]

    def _run(self, output: str, feed: Mapping[str, Array], options: Any) -> Array:
        try:
            inputs = {name: np.ascontiguousarray(array) for name, array in feed.items()}
            return np.asarray(self._session.run([output], inputs, options)[0])
        except Exception as error:
            if "alloc" in str(error).lower():
                raise MemoryError from None
            raise damaged(self.name) from None


def damaged(name: str) -> InputError:
    return InputError(f"The model {name} is damaged, and gives no usable answer.")
