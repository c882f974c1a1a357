"""The settings file's schema, loader and template, and file-system paths."""
