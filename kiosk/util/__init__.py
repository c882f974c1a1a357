"""Helpers that depend on no other layer: threads, files and errors."""
