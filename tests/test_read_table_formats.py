"""Workbooks, Parquet, and published tables."""

from datetime import date, time

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest
from test_read_table import plain

from glassnet.formats.tables import read_table


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_workbook_cells_keep_their_values(tmp_path):
    rows = [
        ["Results"],
        [],
        [None, "x", "day", "at", "ok", "id", "typed"],
        [None, 1.23456789012e-12, date(2024, 2, 1), time(18, 30), True, "007", "2,5"],
        [],
        [None, -200, "NA", None, False, 12, 3],
        [None, 1.234, None, time(6), None, "v1.5", "#DIV/0!"],
    ]
    path = save_workbook(tmp_path / "book.xlsx", data=rows)
    assert plain(read_table(path, missing=["-200"], kinds={"id": "text"})) == {
        "x": [1.23456789012e-12, None, 1.234],
        "day": ["2024-02-01T00:00:00", None, None],
        "at": [18.5, None, 6],
        "ok": ["true", "false", None],
        "id": ["007", "12", "v1.5"],
        "typed": [2.5, 3, None],
    }


def test_sheets_are_chosen_by_name_or_number(tmp_path):
    path = save_workbook(tmp_path / "b.xlsx", Empty=[], A=[["a"], [1.234]], B=[["b"], [2]])
    assert plain(read_table(path, decimal=",")) == {"a": [1.234]}
    assert "'A'" in read_table(path).notes[0]
    for sheet in ("b", 3, "3"):
        assert plain(read_table(path, sheet=sheet)) == {"b": [2]}
    with pytest.raises(ValueError, match="1 'Empty', 2 'A', 3 'B'"):
        read_table(path, sheet="C")


def test_workbook_errors_name_the_row(tmp_path):
    rows = [[], ["a", "b"], ["x\ny", 1], [], ["z", "oops"], ["w", 3]]
    with pytest.raises(ValueError, match="Row 5, column 'b': 'oops'"):
        read_table(save_workbook(tmp_path / "book.xlsx", data=rows))


def test_a_far_off_cell_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD10000"] = 1
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(ValueError, match="XFD10000"):
        read_table(tmp_path / "book.xlsx")


def test_parquet_types(tmp_path):
    duckdb.connect().sql(
        """FROM (VALUES
            (-200, 1.5, TIMESTAMPTZ '2024-01-31 02:00:00+02', TIME '18:30', true, ' a', '1', 7.0),
            (3, NULL, NULL, NULL, NULL, NULL, 'NA', NULL)
        ) AS t("a""b", x, day, "at", ok, label, digits, id)"""
    ).write_parquet(str(tmp_path / "t.parquet"))
    path = (tmp_path / "t.parquet").rename(tmp_path / "[t].data")
    assert plain(read_table(path, missing=["-200"], kinds={"id": "text"})) == {
        'a"b': [None, 3],
        "x": [1.5, None],
        "day": ["2024-01-31T00:00:00", None],
        "at": [18.5, None],
        "ok": ["true", None],
        "label": ["a", None],
        "digits": [1, None],
        "id": ["7", None],
    }
    with pytest.raises(ValueError, match=r"Row 1, column 'x': '1\.5' is not a date"):
        read_table(path, kinds={"x": "date"})


@pytest.mark.parametrize("start", [b"PAR1\x15", b"PK\x03\x04"])
def test_damaged_files(tmp_path, start):
    (tmp_path / "table").write_bytes(start + bytes(100))
    with pytest.raises(ValueError, match="damaged"):
        read_table(tmp_path / "table")


def test_pandas_and_arrow_are_not_needed(tmp_path, python):
    book = save_workbook(tmp_path / "book.xlsx", data=[["a", "b"], ["x", 1.5]])
    code = (
        "import sys; sys.modules.update(pandas=None, pyarrow=None, polars=None);"
        "from glassnet.formats.tables import read_table;"
        "print(read_table(sys.argv[1]).columns['b'])"
    )
    assert python("-c", code, book).stdout == "[1.5]\n"


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("penguins.csv", {}),
        ("penguins_raw.csv", {"parse_dates": ["Date Egg"]}),
        ("winequality-white.csv", {"sep": ";"}),
        ("housing.csv", {}),
        ("adult.data", {"header": None, "skipinitialspace": True, "na_values": "?"}),
        ("concrete.csv", {}),
        ("airfoil_self_noise.dat", {"header": None, "sep": "\t"}),
        ("letterdata.csv", {}),
        ("AirQualityUCI.csv", {"sep": ";", "decimal": ",", "na_values": [-200]}),
    ],
)
def test_published_tables_match_pandas_told_their_format(data_folder, name, how):
    path = data_folder / "tables" / name
    frame = pd.read_csv(path, **how)
    frame = frame.dropna(how="all").dropna(how="all", axis=1)
    if "Time" in frame:
        frame["Date"] = pd.to_datetime(frame["Date"], format="%d/%m/%Y")
        frame["Time"] = frame["Time"].str[:2].astype(float)
    table = read_table(path, missing=["-200"] if "Time" in frame else [])
    assert table.has_names == ("header" not in how)
    assert not table.has_names or list(table.columns) == list(frame)
    for values, (_, column) in zip(plain(table).values(), frame.items(), strict=True):
        if column.dtype.kind == "M":
            column = column.dt.strftime("%Y-%m-%dT%H:%M:%S")
        assert values == np.where(column.isna(), None, column.astype(object)).tolist()


def test_numbers_typed_as_text_follow_their_own_decimal_mark(tmp_path):
    rows = [["a", "b"], ["39,1", "3.750"], ["2,5", "3.801"]]
    path = save_workbook(tmp_path / "book.xlsx", cover=[["Notes"]], data=rows + rows[1:] * 3)
    assert plain(read_table(path)) == {"a": [39.1, 2.5] * 4, "b": [3750, 3801] * 4}
    path = save_workbook(tmp_path / "book.xlsx", data=[["a"], [1.234], ["3.750"]])
    assert plain(read_table(path, decimal=",")) == {"a": [1.234, 3750]}
