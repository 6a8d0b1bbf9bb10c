"""Writing a file so that a reader, or a crash, finds either the old one or the new one."""

import errno
import os
import shutil
import uuid
from pathlib import Path

# A shell may have led these into a file, which is then to be added to and not replaced.
_DESCRIPTORS = {"/dev/stdout": 1, "/dev/stderr": 2}


def is_stream(path: Path) -> bool:
    """Whether this is a pipe or a device, which is written to and has no content to lose."""
    return str(path) in _DESCRIPTORS or (path.exists() and not (path.is_file() or path.is_dir()))


def write_atomically(path: str | os.PathLike[str], content: bytes | str) -> None:
    """Write `content`, as UTF-8 if it is text. A failure leaves the old file whole.

    As with an ordinary write, a link is followed, and a file that exists keeps its permissions.
    """
    data = content.encode() if isinstance(content, str) else content
    given = Path(path)
    if given.is_dir():
        raise ValueError(f"{given} is a folder: give the name of a file in it.")
    if is_stream(given):
        descriptor = _DESCRIPTORS.get(str(given))
        with open(descriptor or given, "wb", closefd=descriptor is None) as stream:
            stream.write(data)
        return
    target = given.resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(
            f"Cannot write {given}: the folder {target.parent} does not exist. Create it first."
        )
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(given))
    draft = target.with_name(f".evots-{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(given)) from error
    finally:
        draft.unlink(missing_ok=True)
