"""Reading table files as people save them.

A source (`delimited`, `workbook`, `parquet`) turns a file into `Cells`, and `spelling` decides what
they mean.
"""

from glassnet.formats.tables.reading import read_table

__all__ = ["read_table"]
