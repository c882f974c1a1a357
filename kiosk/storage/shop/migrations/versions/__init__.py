"""One module per schema version. The SQL of a released migration must not change."""
