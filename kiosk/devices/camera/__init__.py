"""The camera interface, its USB and simulated implementations, and frame validation."""
