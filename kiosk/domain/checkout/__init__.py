"""The checkout state machine: `apply_event(state, event)` returns a new state and effects."""
