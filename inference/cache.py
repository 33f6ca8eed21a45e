"""Files that save time on a later run. Any of them may be deleted."""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import platformdirs


def cache_directory() -> Path:
    return Path(os.environ.get("PATHPRIOR_CACHE") or platformdirs.user_cache_path("pathprior"))


def cached_bytes(folder: str, identity: str, compute: Callable[[], bytes]) -> bytes:
    """What `compute` gave for this `identity` before, unless that is missing or damaged."""
    path = cache_directory() / folder / hashlib.sha256(identity.encode()).hexdigest()[:40]
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(stored[32:]).digest() == stored[:32]:
            return stored[32:]
    content = compute()
    with contextlib.suppress(OSError):  # a cache that cannot be written costs only time
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(hashlib.sha256(content).digest() + content)
        os.replace(file.name, path)
    return content
