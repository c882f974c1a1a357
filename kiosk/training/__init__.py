"""Model training, export and evaluation. Dataset checks and evaluation do not import torch."""
