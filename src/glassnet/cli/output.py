"""Where a command's results go."""

import errno
import io
import os
from pathlib import Path
from typing import TYPE_CHECKING

from glassnet.atomic import write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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


def new_figure(width: float, height: float) -> "Figure":
    """A figure that needs no screen."""
    from matplotlib.figure import Figure

    return Figure((width, height), layout="constrained")


def save_figure(figure: "Figure", path: Path, dpi: int = 200) -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format=path.suffix[1:].lower(), dpi=dpi)
    write_atomically(path, [picture.getvalue()])
