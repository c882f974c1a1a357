"""Translated screen and label text, and locale-aware formatting."""
