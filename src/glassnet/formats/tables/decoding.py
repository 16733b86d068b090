"""Opening a file as text."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

_SAMPLE_BYTES = 1 << 20
# Among all the world's encodings, a table's few accented letters are too little to choose by.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


def detect_encoding(path: Path) -> str:
    import chardet

    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    found = chardet.detect(sample, max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS)
    return (found["encoding"] or "ascii").lower().replace("ascii", "utf-8")


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    """The file, with every kind of line end read as a newline."""
    try:
        file = path.open(encoding=encoding)
    except LookupError:
        raise ValueError(f"--encoding {encoding!r} is unknown; try utf-8 or cp1252.") from None
    try:
        with file:
            yield file
    except UnicodeError:
        raise ValueError(
            f"{path.name} is not {encoding} text. If it is a table, name its encoding, "
            "as in --encoding cp1252."
        ) from None
