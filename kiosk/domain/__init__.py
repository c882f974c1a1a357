"""Business logic that performs no I/O and reads no clock."""
