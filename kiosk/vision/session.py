"""The onnxruntime wrapper. No other inference module imports onnxruntime."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from kiosk.vision.images import FloatArray
from kiosk.vision.manifest import ModelError

# onnxruntime reads this variable once, on import, and sends telemetry unless it is set.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime


class OnnxSession:
    def __init__(self, graph: Path | bytes, name: str, thread_count: int = 1) -> None:
        """Load `graph`. A path uses less memory, since onnxruntime copies and retains bytes."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = thread_count
        # Spin-waiting threads would starve the load-cell reader process.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Memory-pattern preallocation raises peak memory, and is no faster on these graphs.
        options.enable_mem_pattern = False
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's exceptions share no narrower base class.
            raise ModelError(f"{name} is not an ONNX model that can run here: {error}") from error
        self.input = self._session.get_inputs()[0]
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def __call__(self, batch: np.typing.NDArray[Any]) -> list[FloatArray]:
        outputs: list[FloatArray] = self._session.run(None, {self.input.name: batch})
        return outputs


def compute_softmax(logits: FloatArray) -> FloatArray:
    exponentials = np.exp(logits - logits.max(axis=-1, keepdims=True))
    probabilities: FloatArray = exponentials / exponentials.sum(axis=-1, keepdims=True)
    return probabilities
