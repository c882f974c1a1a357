"""The code that identifies an order: 60 random bits in Crockford's Base32.

A kiosk draws it while offline, and it is unique across a chain without coordination.
"""

import re
import secrets

CODE_LENGTH = 12
GROUP_LENGTH = 4
"""The first group is the order's short number, which is enough for staff to search by."""
_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
CODE_PATTERN = f"^[{_ALPHABET}]{{{CODE_LENGTH}}}$"
_TYPED_CHARACTERS = str.maketrans("OIL", "011", "- ")


def generate_order_code() -> str:
    return "".join(secrets.choice(_ALPHABET) for _ in range(CODE_LENGTH))


def parse_code_prefix(text: str) -> str | None:
    """Return the code, or its first GROUP_LENGTH or more characters, that `text` was typed as."""
    prefix = text.strip().upper().translate(_TYPED_CHARACTERS)
    is_valid = re.fullmatch(f"[{_ALPHABET}]{{{GROUP_LENGTH},{CODE_LENGTH}}}", prefix)
    return prefix if is_valid else None


def get_code_range(prefix: str) -> tuple[str, str]:
    """Return the least and the greatest code that start with `prefix`."""
    return prefix.ljust(CODE_LENGTH, _ALPHABET[0]), prefix.ljust(CODE_LENGTH, _ALPHABET[-1])


def format_order_code(code: str) -> str:
    starts = range(0, len(code), GROUP_LENGTH)
    return "-".join(code[start : start + GROUP_LENGTH] for start in starts)
