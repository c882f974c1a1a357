"""The HTTP API for tills and scripts. Its docstrings are published in the OpenAPI document."""
