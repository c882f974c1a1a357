"""The load-cell scale and its thread, direct sampling for commands, and replay."""
