"""Customer screens, each a pure function from a view model to elements."""
