"""Inference with onnxruntime, from an RGB image to a verdict."""
