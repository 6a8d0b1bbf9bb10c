"""Writing a file so that a reader, or a crash, finds either the old one or the new one."""

import errno
import os
import shutil
import uuid
from pathlib import Path


def write_atomically(path: str | os.PathLike[str], content: bytes | str) -> None:
    """Write `content`, as UTF-8 if it is text. A failure leaves the old file whole.

    As with an ordinary write, a link is followed, and a file that exists keeps its permissions.
    """
    data = content.encode() if isinstance(content, str) else content
    given = Path(path)
    if given.is_dir():
        raise ValueError(f"{given} is a folder: give the name of a file in it.")
    if given.exists() and not given.is_file():
        given.write_bytes(data)  # A pipe or a device, such as /dev/null, must not be replaced.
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
