"""The command line: one module per command. Slow imports are deferred until a command runs."""
