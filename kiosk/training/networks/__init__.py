"""Torch definitions of the detectors and the classifier.

The attribute names of submodules, parameters and buffers are keys in checkpoints and weight names
in exported ONNX files. Renaming one breaks fine-tuning from released models.
"""
