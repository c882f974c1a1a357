"""A small declarative UI toolkit: immutable elements, and a canvas that paints them."""
