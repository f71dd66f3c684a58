"""A post's `media` holds annotations, and the names or addresses of files that have none yet."""

import re

_FILE = re.compile(
    r"^https?://|\.(?:jpe?g|png|gif|webp|bmp|tiff?|avif|mp4|mov|webm)$", re.IGNORECASE
)


def is_file_name(item: str) -> bool:
    """Whether an item names a file rather than what it shows."""
    return _FILE.search(item) is not None
