"""Builds ONNX networks of about 1 kB with the released inputs and outputs, for the generator.

Both classify by a histogram of chromaticity, so their results do not depend on any training.
"""

import numpy as np
from onnx import helper, numpy_helper, parser

KINDS = ("banana", "orange", "tomato", "cucumber", "not-produce", "hand")
INPUT_SIZE = 64

# One histogram bin per colour: the first five kinds, then a colour of no kind.
_PALETTE = np.array(
    [(246, 208, 62), (250, 138, 18), (222, 44, 26), (40, 88, 34), (176, 176, 176), (122, 122, 55)]
)
_BIN_WEIGHTS = (1, 1, 1, 1, 0.01, 1)

_SHARED_NODES = """
    pixels = Cast<to = 1>(pictures)
    chromaticity = LpNormalization<axis = -1, p = 2>(pixels)
    color_logits = MatMul(chromaticity, palette)
    memberships = Softmax<axis = -1>(color_logits)
    histogram = ReduceMean<axes = [1, 2], keepdims = 0>(memberships)
    weighted_histogram = Mul(histogram, bin_weights)
    vector = LpNormalization<axis = -1, p = 2>(weighted_histogram)
    logits = MatMul(vector, class_weights)
"""
_DETECTOR = f"""
    detector (uint8[1, height, width, 3] pictures)
        => (float[1, 4] boxes, float[1] presence, float[1, 6] logits) {{
    {_SHARED_NODES}
    boxes = Constant<value = float[1, 4] {{10, 6, 54, 42}}>()
    presence = Constant<value = float[1] {{0.9}}>()
}}"""
_CLASSIFIER = f"""
    namer (uint8[1, {INPUT_SIZE}, {INPUT_SIZE}, 3] pictures)
        => (float[1, 6] log_votes, float[1] mixed, float[1, 6] vector) {{
    {_SHARED_NODES}
    log_votes = LogSoftmax<axis = -1>(logits)
    mixed = Constant<value = float[1] {{0.0}}>()
}}"""


def build_network(role):
    """Return the serialised network for `role`, which is "detector" or "namer"."""
    graph_text = {"detector": _DETECTOR, "namer": _CLASSIFIER}[role]
    model = parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> {graph_text}')
    weights = {
        "palette": 2000 * (_PALETTE / np.linalg.norm(_PALETTE, axis=1, keepdims=True)).T,
        "bin_weights": _BIN_WEIGHTS,
        "class_weights": np.diag([12, 12, 12, 12, 12, 0]),
    }
    for name, values in weights.items():
        model.graph.initializer.append(numpy_helper.from_array(np.float32(values), name))
    metadata = {"role": role, "kinds": "\n".join(KINDS), "input_size": str(INPUT_SIZE)}
    helper.set_model_props(model, metadata)
    return model.SerializeToString()
