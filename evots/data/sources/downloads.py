"""The public archive's datasets: stored under `$EVOTS_DATA` or in the cache, or downloaded."""

import io
import os
import re
import zipfile
from pathlib import Path

from evots.data.atomic import write_atomically
from evots.data.limits import check_bytes
from evots.data.sources.files import read_capped

ZIP_URLS = (
    "https://timeseriesclassification.com/aeon-toolkit",
    "https://github.com/sktime/sktime-datasets/raw/main/TSC",
)
ZENODO_URL = "https://zenodo.org/records"
_TIMEOUT_SECONDS = 30


def _cache() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "evots")
    return Path(os.environ.get("EVOTS_CACHE") or default).expanduser()


def stored(name: str) -> Path | None:
    places = [_cache() / f"{name}.zip"]
    if folder := os.environ.get("EVOTS_DATA"):
        places = [Path(folder, entry).expanduser() for entry in (name, f"{name}.zip")] + places
    return next((path for path in places if path.exists()), None)


def mirrors(name: str) -> list[list[str]]:
    """For each place to try, the address of a dataset's zip, or those of its two files."""
    if own := os.environ.get("EVOTS_ARCHIVE_URL"):
        return [[f"{own.rstrip('/')}/{name}.zip"]]
    places = [[f"{url}/{name}.zip"] for url in ZIP_URLS]
    records = Path(__file__).with_name("zenodo.txt").read_text(encoding="utf-8")
    if record := re.search(rf"\s{re.escape(name)}=(\d+)", records):
        files = f"{ZENODO_URL}/{record[1]}/files/{name}"
        places.insert(1, [f"{files}_TRAIN.ts", f"{files}_TEST.ts"])
    return places


def download(urls: list[str]) -> bytes:
    """A dataset's zip, from one of its `mirrors`."""
    if len(urls) == 1:
        return _fetch(urls[0])
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for url in urls:
            archive.writestr(url.rpartition("/")[2], _fetch(url))
    return packed.getvalue()


def _fetch(url: str) -> bytes:
    from http.client import HTTPException
    from urllib.request import urlopen

    try:
        with urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            check_bytes(getattr(response, "length", None) or 0, url)
            data = read_capped(response)
            check_bytes(len(data), url)
            if getattr(response, "length", None):
                raise OSError("it was cut short")
    except (OSError, HTTPException) as error:
        raise FileNotFoundError(f"downloading {url} failed ({error})") from None
    return data


def keep(data: bytes, name: str) -> str:
    """Put a download in the cache, and say how that went."""
    target = _cache() / f"{name}.zip"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(target, data)
    except OSError as error:
        return f"could not keep it ({error}), so set $EVOTS_CACHE to a writable folder"
    return f"kept it as {target}"
