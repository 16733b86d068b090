"""Column names: making them unique, and matching them with the caller's."""

import unicodedata
from collections.abc import Sequence

from glassnet.formats.tables.options import Options
from glassnet.spelling.labels import fold
from glassnet.table import Kind


def unique_names(names: Sequence[str]) -> list[str]:
    """Blank names become "column3" by position, and repeats of "x" become "x_2", "x_3"."""
    written = {fold(name) for name in names}
    taken: dict[str, str] = {}
    repeats: dict[str, int] = {}
    for position, name in enumerate(names, 1):
        unique = stem = unicodedata.normalize("NFC", name).strip() or f"column{position}"
        while fold(unique) in taken or (fold(unique) != fold(name) and fold(unique) in written):
            repeats[stem] = repeats.get(stem, 1) + 1
            unique = f"{stem}_{repeats[stem]}"
        taken[fold(unique)] = unique
    return list(taken.values())


def forced_kinds(names: Sequence[str], options: Options) -> list[Kind | None]:
    """The kind that the caller demands of each column, or None."""
    keys = [fold(name) for name in unique_names(names)]
    expected = [fold(name) for name in options.expected]
    if not any(names) and len(expected) == len(keys) and set(expected).isdisjoint(keys):
        keys = expected
    if not expected:
        for name in options.kinds:
            if fold(name) not in keys:
                shown = ", ".join(map(repr, unique_names(names)[:12])) + ", …" * (len(keys) > 12)
                raise ValueError(f"There is no column {name!r}. The columns are {shown}.")
    kinds = {fold(name): kind for name, kind in options.kinds.items()}
    return [kinds.get(key) for key in keys]
