"""Training tasks: the loss, trainable parameters and validation metric of each network."""
