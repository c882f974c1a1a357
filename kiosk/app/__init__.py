"""The application layer: services, worker threads, and `bootstrap`, which connects them."""
