"""The stored form of a product's picture."""

import hashlib

PICTURE_SIDE_PX = 288
MAX_PICTURE_BYTES = 64 * 1024 - 1
"""The capacity of a MySQL BLOB."""
DIGEST_LENGTH = 32


def compute_picture_digest(jpeg: bytes) -> str:
    return hashlib.sha256(jpeg).hexdigest()[:DIGEST_LENGTH]
