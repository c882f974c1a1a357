"""Data augmentation and synthetic scene generation."""
