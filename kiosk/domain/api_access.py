"""The access levels of API tokens."""

from enum import StrEnum


class ApiAccess(StrEnum):
    READ = "read"
    """Read products, orders and sales."""
    TILL = "till"
    """Read products and orders, and mark orders paid."""
    FULL = "full"
    """Everything, including changing products."""
