"""Keys that exact and near duplicates share."""

from xxhash import xxh3_64_intdigest


def fingerprints(text: str) -> list[int]:
    """Signed 64-bit keys. Two texts are duplicates when they share any."""
    return [xxh3_64_intdigest(text.encode()) - 2**63] if text.strip() else []
