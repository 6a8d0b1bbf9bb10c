"""The public archive's datasets: stored under `$EVOTS_DATA` or in the cache, or downloaded."""

import os
from pathlib import Path

from evots.data.atomic import write_atomically
from evots.data.limits import check_bytes
from evots.data.sources.files import read_capped

ARCHIVE_URL = "https://timeseriesclassification.com/aeon-toolkit"
_TIMEOUT_SECONDS = 30


def _cache() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "evots")
    return Path(os.environ.get("EVOTS_CACHE") or default).expanduser()


def stored(name: str) -> Path | None:
    places = [_cache() / f"{name}.zip"]
    if folder := os.environ.get("EVOTS_DATA"):
        places = [Path(folder, entry).expanduser() for entry in (name, f"{name}.zip")] + places
    return next((path for path in places if path.exists()), None)


def download(name: str) -> tuple[str, bytes]:
    """The address and the content of a dataset's zip."""
    from http.client import HTTPException
    from urllib.request import urlopen

    url = f"{(os.environ.get('EVOTS_ARCHIVE_URL') or ARCHIVE_URL).rstrip('/')}/{name}.zip"
    try:
        with urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            check_bytes(getattr(response, "length", None) or 0, url)
            data = read_capped(response)
    except (OSError, HTTPException) as error:
        raise FileNotFoundError(
            f"{name}: no such file or dataset here, and downloading {url} failed ({error}): "
            "check the name, or put the dataset's folder under $EVOTS_DATA."
        ) from None
    check_bytes(len(data), url)
    return url, data


def keep(data: bytes, name: str) -> str:
    """Put a download in the cache, and say how that went."""
    target = _cache() / f"{name}.zip"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(target, data)
    except OSError as error:
        return f"could not keep it ({error}), so set $EVOTS_CACHE to a writable folder"
    return f"kept it as {target}"
