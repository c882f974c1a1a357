"""Dataset preparation: annotations, segmentation, splitting, caching and batching."""
