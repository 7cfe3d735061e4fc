"""Random tables, saved in random ways, come back as they were."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from numpy.testing import assert_array_equal

from calibrum import InputError
from calibrum.tables import TableLayout, parse_number
from calibrum.tables.texts import any_table, long_table, plain_table

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)
NAMES = ["time", "head", "rate", "depth"]
TITLES = [
    "",
    "Test 5",
    "Site A, 2024",
    "# 3 wells; 2 pumps",
    "rate = 788 m3/d",
    "Results",
    "% v1.2",
]


def random_file(rng, longest=9):
    """A text, the numbers (columns, rows) in it, and whether it has a header."""
    width, count = rng.integers(1, 5), rng.integers(2, longest)
    separator = rng.choice([",", ", ", ";", "; ", "\t", " ", "aligned"])
    decimal = "." if "," in separator else rng.choice([".", ","])
    spelling = rng.choice(["{:.2f}", "{:.6e}", "{!r}", "{:.5g}", "{:.0f}"])
    numbers = rng.normal(size=(count, width)) * 10.0 ** rng.integers(-2, 5, width)
    cells = [[spelling.format(x) for x in row] for row in numbers.tolist()]
    if width > 1 and separator != " " and rng.random() < 0.4:
        cells[rng.integers(count)][rng.integers(width)] = ""
    numbers = np.array([[float(cell or "nan") for cell in row] for row in cells]).T
    named = rng.random() < 0.8
    rows = [NAMES[:width]] * named + [[c.replace(".", decimal) for c in row] for row in cells]
    if separator == "aligned":
        lines = ["".join(cell.rjust(26) for cell in row) for row in rows]
    else:
        lines = [separator.join(row) for row in rows]
    if rng.random() < 0.3:
        lines.insert(rng.integers(len(lines)), rng.choice(["", "  ", "# checked 2 times"]))
    if named:
        lines[:0] = rng.choice(TITLES, rng.integers(3))
    return "\n".join(lines) + "\n" * rng.integers(3), numbers, named


@pytest.mark.parametrize(("longest", "tries"), [(9, 1500), (500, 150)])
def test_no_table_is_misread_and_only_ambiguous_ones_are_refused(longest, tries):
    rng, refused = np.random.default_rng(1), 0
    for _ in range(tries):
        text, numbers, named = random_file(rng, longest)
        try:
            table = any_table(text, "random", TableLayout())
            found = [table.column(key) for key in (NAMES if named else range(4))[: len(numbers)]]
        except InputError as error:
            assert "`decimal = " in str(error), text
            refused += 1
        else:
            assert_array_equal(found, numbers, err_msg=text)
    assert refused < 0.04 * tries


@pytest.mark.parametrize(
    ("way", "longest", "tries"), [(plain_table, 9, 1500), (long_table, 700, 150)]
)
def test_a_quick_way_agrees_with_the_general_one(way, longest, tries):
    rng, compared = np.random.default_rng(2), 0
    for _ in range(tries):
        text = random_file(rng, longest)[0]
        if quick := way(text, "random", TableLayout()):
            general = any_table(text, "random", TableLayout())
            assert (quick.names, quick.width) == (general.names, general.width), text
            assert_array_equal(quick.lines, general.lines)
            assert_array_equal(quick.cells, [general.column(i) for i in range(general.width)])
            compared += 1
    assert compared > tries / 15


@seeded
@given(st.text('0123456789.,;-eD \t\n\n"#|xy*', max_size=60), st.sampled_from([None, 0, "x"]))
def test_any_text_gives_a_table_or_an_input_error(text, section):
    layout = TableLayout(section=section)
    try:
        table = plain_table(text, "random", layout) or any_table(text, "random", layout)
        assert all(len(table.column(index)) == len(table.lines) for index in range(table.width))
    except InputError as error:
        assert str(error).startswith("random")


@seeded
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_every_spelling_of_a_number_round_trips(number):
    mantissa, exponent = f"{number:.17e}".split("e")
    for text in (repr(number), f"{mantissa}D{exponent}", f"{mantissa}{int(exponent):+04d}"):
        assert parse_number(text) == number
        assert parse_number(text.replace(".", ","), ",") == number


@pytest.mark.parametrize(
    "text", ["", ".", "-", "e5", "1e", "1-100", "1.0-2.0", "1,23", "nan", "0x1"]
)
def test_what_is_no_number(text):
    assert parse_number(text) is None
