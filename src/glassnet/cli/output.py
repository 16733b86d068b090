"""Where a command's results go."""

import errno
import os
from pathlib import Path


def require_writable(path: Path) -> None:
    """Fail now, and not after the work, if the result could not be written."""
    folder = path.resolve().parent
    for is_wrong, code, culprit in [
        (path.is_dir(), errno.EISDIR, path),
        (not folder.is_dir(), errno.ENOENT, path.parent),
        (not os.access(folder, os.W_OK), errno.EACCES, path.parent),
    ]:
        if is_wrong:
            raise OSError(code, os.strerror(code), str(culprit))
