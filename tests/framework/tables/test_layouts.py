"""Observation files as people save them: each gives the clean file's numbers, or says why not."""

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_array_equal

from calibrum import InputError
from calibrum.tables import TableLayout, read_table

NAN = np.nan
TIME, HEAD = [0.5, 1.25, 1500], [-0.04, 2.125, 3]
ROWS = "0.5,-0.04\n1.25,2.125\n1500,3\n"
CLEAN = "time,head\n" + ROWS
SPACED = ROWS.replace(",", " ")


@pytest.fixture
def read(tmp_path):
    def read(content, **layout):
        path = tmp_path / "data.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, TableLayout(**layout))

    return read


SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "decimal commas and spaces": CLEAN.replace(",", " ").replace(".", ","),
    "decimal commas in quotes": 'time,head\n"0,5","-0,04"\n"1,25","2,125"\n1500,3\n',
    "thousands": 'time,head\n0.5,-0.04\n1.25,2.125\n"1,500",3\n',
    "thousands points": "time;head\n0,5;-0,04\n1,25;2,125\n1.500;3\n",
    "thousands spaces": "time\thead\n0,5\t-0,04\n1,25\t2,125\n1 500\t3\n",
    "tabs as padding": "time\t\thead\n0.5\t\t-0.04\n1.25\t\t\t2.125\n1500.0000\t3\n",
    "aligned": "  time      head\n   0.5     -0.04\n  1.25     2.125\n  1500         3\n",
    "aligned, units in names": "time (min) head [m]\n" + SPACED,
    "aligned, spaces in text": "well name  time  head\nold well   0.5   -0.04\n"
    "new well   1.25  2.125\nP 3        1500  3\n",
    "markdown": "| time | head |\n|---|---|\n| 0.5 | -0.04 |\n| 1.25 | 2.125 |\n| 1500 | 3 |\n",
    "byte-order mark": "\ufeff" + CLEAN,
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252 title": ("Höhe über NN\n" + CLEAN).encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "title": "Pumping test 2024, well 3\n\n" + CLEAN,
    "title of two words": "Test 5\ntime head\n" + SPACED,
    "title from a spreadsheet": "Pumping test,\n,\n" + CLEAN,
    "settings": "rate,788\ndepth,7\n\n" + CLEAN,
    "date": "2024-03-01\n" + CLEAN,
    "count": "3\n" + CLEAN,
    "comments": "# made by logger 7\n% v2\ntime,head\n0.5,-0.04\n# 1,9\n1.25,2.125\n1500,3\n",
    "remarks": "time head\n0.5 -0.04 # pump on at 0\n1.25 2.125\n1500 3 ! last\n",
    "remarks after commas": "time,head\n0.5,-0.04 # pump on\n1.25,2.125\n1500,3\n",
    "header in a comment": "# time (min), head (m)\n" + SPACED,
    "header above other comments": "# columns: time head\n# min m\n# see the notes\n" + SPACED,
    "units": "time,head\nmin,m\n" + ROWS,
    "dashes for units": "time,head\n-,-\n" + ROWS,
    "ruled": "time  head\n----  ----\n" + SPACED + "==========\n",
    "blank rows": "\n\n" + CLEAN.replace("\n", "\n\n") + ",\n  \n",
    "letter case": "TIME , Head\n" + ROWS,
    "quotes": '"time","head"\n"0.5","-0.04"\n"1.25","2.125"\n"1500","3"\n',
    "name over two lines": '"time\n(min)",head\n' + ROWS,
    "margin": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "pandas index": ",time,head\n0,0.5,-0.04\n1,1.25,2.125\n2,1500,3\n",
    "notes": 'time,head,note\n0.5,-0.04\n1.25,2.125,"rain, 3 mm; windy"\n1500,3\n',
    "notes with no name": "time,head\n0.5,-0.04\n1.25,2.125,rain\n1500,3\n",
    "total": CLEAN + "Total,5.085\n",
    "total under names": "well,time,head\nA,0.5,-0.04\nB,1.25,2.125\nC,1500,3\nMean,500,1.7\n",
    "footer": CLEAN + "\nSource: field book 12, page 3\n",
    "header on each page": "time,head\n0.5,-0.04\n1.25,2.125\ntime,head\n1500,3\n",
    "fortran": "time head\n5.0D-01 -4.d-2\n.125E+001 +2.125\n1.5+003 3.\n",
    "minus sign": CLEAN.replace("-", "\N{MINUS SIGN}"),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_a_file_as_people_save_it_gives_the_clean_numbers(read, content):
    table = read(content)
    assert_array_equal(table.column("time"), TIME)
    assert_array_equal(table.column("head"), HEAD)


@pytest.mark.parametrize(
    "content",
    [
        "a,b,c\n1,,3\n4,5,\n7,8,9\n",
        "a,b,c\n1,NA,3\n4,5\n7,8,9\n",
        "a\tb\tc\n1\t\t3\n4\t5\t\n7\t8\t9\n",
        "a;b;c\n1;#N/A;3\n4;5;-\n7;8;9\n",
        "a b c\n1  3\n4 5 \n7 8 9\n",
        "  a     b     c\n1.0         3.0\n4.0   5.0\n7.0   8.0   9.0\n",
    ],
)
def test_an_empty_cell_keeps_its_place(read, content):
    table = read(content)
    assert_array_equal(
        [table.column(name) for name in "abc"], [[1, 4, 7], [NAN, 5, 8], [3, NAN, 9]]
    )
    assert_array_equal(table.lines, [2, 3, 4])


@pytest.mark.parametrize(
    ("content", "key", "message"),
    [
        ("x,y\n1,2\n2,oops\n3,4\n", "y", "line 3, column 'y': 'oops' is not a number"),
        ("x,y\n1,oops\n2,3\n3,4\n", 1, "line 2.*'oops'"),
        ("x,y\noops,1\n2,3\n3,4\n", 1, "line 2.*'oops'"),
        ("x,y\n1,2\n2,3\nSumme,5\n", "y", "line 4.*'Summe'"),
        ("y\n1.5\n2.5\noops\n", "y", "line 4.*'oops'"),
        ("y\n1.5\noops\n2.5\n", "y", "'oops' .line 3"),
        ("y\noops\n1.5\n2.5\n", "y", "no column 'y'.*oops"),
        ("well,y\nA,oops\nB,1\nC,2\n", "y", "line 2.*'oops'"),
        ("x y\n1 <0.1\n2 3\n", "y", "line 2.*'<0.1'"),
        ("1 2\n2 ******\n3 4\n", 1, r"line 2.*'\*\*\*"),
        ("x,y\n1,inf\n2,3\n", "y", "line 2.*'inf'"),
        ("x,y\n1,1e999\n2,3\n", "y", "line 2.*too large"),
        ("x,y\n1,1_0\n2,3\n", "y", "line 2.*'1_0'"),
        ("x,y\n2024-03-01,1\n2024-03-02,3\n", "x", "line 2.*'2024-03-01'"),
        ("x\ty\n1\t1,234\n2\t5,678\n", "y", "line 2.*1.234 or 1234.*decimal"),
        ("x;y\n750;1\n1.250;2\n", "x", "line 3.*1.25 or 1250"),
        ("1,5\n2,25\n", 0, "two numbers or one with a decimal comma"),
        ("x,y\n0,5,1,2\n1,5,2,4\n", 1, "line 2: it has 4 cells, but the header has 2"),
        ("x,y\n1,2\n2,3,5\n3,4\n", 1, "line 3: it has 3 cells"),
        ("a b c\n1 2 3\n4 6\n7 8 9\n", 1, "line 3.*which column is which"),
        ('x,y\n1,2\n"2,3\n3,4\n', 1, "line 3: a quotation mark"),
        ("x,y,Y\n1,2,3\n", "y ", r"columns \[1, 2\]"),
        (CLEAN, "haed", "did you mean 'head'"),
        (CLEAN, 2, "no column 2: it has 2"),
        (ROWS, "head", "give an index"),
        ("time,head\n", 0, "no rows of numbers"),
        ("", 0, "no rows of numbers"),
        (b"1,2\n\0\0\0\0\0\0", 0, "binary or damaged"),
    ],
)
def test_a_fault_is_named(read, content, key, message):
    with pytest.raises(InputError, match=f"(?s)data.csv.*{message}"):
        read(content).column(key)


@pytest.mark.parametrize(
    ("content", "layout", "expected"),
    [
        ("y\n1,5\n2\n", {}, [1.5, 2]),
        ("x,y\n1,5\n2,25\n", {}, [5, 25]),
        ("well y\nA 1,5\nB 2,25\n", {}, [1.5, 2.25]),
        ("x;y\n1;1,234\n2;5,678\n", {}, [1.234, 5.678]),
        ("0,5 101,3\n1,5 102,4\n", {}, [101.3, 102.4]),
        ("x,30,90\n1,2,3\n4,5,6\n", {}, [3, 6]),
        ('y\n1\n""\n2\n', {}, [1, NAN, 2]),
        ("1,5\n2,25\n", {"decimal": ","}, [1.5, 2.25]),
        ("1,5\n2,25\n", {"separator": ","}, [5, 25]),
        ("x\ty\n1\t1,234\n", {"decimal": "."}, [1234]),
        ("2\n1.5\n2.5\n", {"skip": 1}, [1.5, 2.5]),
        ("x,y\n1,-9999.0\n2,Dry\n3,4\n", {"missing": [-9999, "dry"]}, [NAN, NAN, 4]),
        ("# well A\n1 2\n\n# well B\n1 3\n2 4\n", {"section": "well b"}, [3, 4]),
    ],
)
def test_the_header_or_an_option_settles_what_the_cells_leave_open(read, content, layout, expected):
    assert_array_equal(read(content, **layout).column(-1), expected)


def test_one_section_of_a_file_with_prose_and_padded_headers(read):
    content = "Gauges at x= 5 and 12 m follow, one after the other.\n\n" + "".join(
        f'\t\t\nGauge: x = {x} m\t\t\nHere t is time, and "SD" the scatter.\t\t\n\n'
        f"t(s)\th(m)\t\tSD h(m)\n0\t{x}\t0.1\n0.01\t-2.7E-05\t0.2\n\n\n"
        for x in (3, 12, 120)
    )
    for section in ("x = 12 m", "X=12", 1):
        table = read(content, section=section)
        assert table.names == ["t(s)", "h(m)", "SD h(m)"]
        assert_array_equal(table.column("h"), [12, -2.7e-5])
        assert_array_equal(table.column("SD h"), [0.1, 0.2])
    with pytest.raises(InputError, match=r"(?s)`section`.*x = 120 m"):
        read(content)
    with pytest.raises(InputError, match="no sections match 'x = 1'"):
        read(content, section="x = 1")


def test_workbook(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "data.XLSX"
    book.active.append(["Notes on the test"])
    sheet = book.create_sheet("Heads")
    rows = [["Test 5"], [], ["Time", "Head", "sd"], ["min", "m", "m"], [0.5, -0.04, 0.1]]
    for row in [*rows, [1.25, "2.125", None], [], [1500, 3, "1,234"]]:
        sheet.append([None, *row])
    book.save(path)
    table = read_table(path)
    assert_array_equal([table.column("time"), table.column(1)], [TIME, HEAD])
    assert_array_equal(table.lines, [5, 6, 8])
    assert_array_equal(read_table(path, TableLayout(decimal=",")).column(2), [0.1, NAN, 1.234])

    book.create_sheet("Rates").append([788])
    book.save(path)
    assert read_table(path, TableLayout(sheet="rates")).column(0) == [788]
    with pytest.raises(InputError, match=r"'Heads', 'Rates'.*`sheet`"):
        read_table(path)
    with pytest.raises(InputError, match="did you mean 'Heads'"):
        read_table(path, TableLayout(sheet="head"))
    path.write_text(CLEAN)
    with pytest.raises(InputError, match="cannot be read as a workbook"):
        read_table(path)
