"""Reading table files as people save them.

A source (`delimited`, `workbook`, `parquet`) turns a file into `Cells`, and `columns` decides what
the cells mean. Spellings are examined once each, however many rows hold them.
"""

from glassnet.formats.tables.reading import read_table

__all__ = ["read_table"]
