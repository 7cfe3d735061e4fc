"""PEST templates and instructions, against pyemu and against worked cases."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from calibrum import InputError, RunFailed, Study
from calibrum_adapters.protocols.pest_instructions import InstructionReader
from calibrum_adapters.protocols.pest_templates import PestTemplate, fit_to_width

TEMPLATE = "ptf ~\nheader {{ not jinja\n~  Kx                   ~ ~ss                      ~ end\n"
OUTPUT = """MODEL RUN 7
 STEP 1 HEAD = 1.25 FLUX = -3.5E-02
 STEP 2 HEAD = 2.5 FLUX = 4.0
   WELL     10.5    11.75   -12.25
1.5,2.5,3.5
12345.678-9.25
"""
INSTRUCTIONS = """pif @
@STEP 1@ @HEAD =@ !H1! @FLUX =@ !q1!
l1 @=@ !dum! @=@ !q2!
l1 w w !w1! (w2)21:23 !w3!
l1 !c1! @,@ !dum! @,@ !c3!
l1 [f1]1:9 [f2]10:14
"""
EXPECTED = {"h1": 1.25, "q1": -0.035, "q2": 4, "w1": 10.5, "w2": 11.75, "w3": -12.25}
EXPECTED |= {"c1": 1.5, "c3": 3.5, "f1": 12345.678, "f2": -9.25}


@pytest.fixture
def read(tmp_path):
    def read(instructions, output=OUTPUT, **options):
        (tmp_path / "a.ins").write_text(instructions)
        (tmp_path / "a.out").write_text(output)
        reader = InstructionReader(file="a.out", instructions=tmp_path / "a.ins", **options)
        return reader.read(tmp_path).values.tolist()

    return read


@pytest.fixture(scope="module")
def pyemu():
    return pytest.importorskip("pyemu").pst_utils


def test_instructions_read_what_pyemu_reads(read, pyemu, tmp_path):
    assert read(INSTRUCTIONS) == list(EXPECTED.values())
    theirs = pyemu.InstructionFile(str(tmp_path / "a.ins")).read_output_file(
        str(tmp_path / "a.out")
    )
    assert theirs.obsval.to_dict() == EXPECTED


@pytest.mark.parametrize("separator", [",", " "])
def test_instructions_that_pyemu_writes(read, pyemu, tmp_path, separator):
    import pandas

    table = pandas.DataFrame(
        np.random.default_rng(0).normal(size=(4, 3)), list("wxyz"), list("abc")
    )
    table.to_csv(tmp_path / "t.csv", sep=separator, index_label="row")
    theirs = pyemu.csv_to_ins_file(table.copy(), str(tmp_path / "t.ins"), sep=separator)
    texts = [(tmp_path / name).read_text() for name in ("t.ins", "t.csv")]
    assert read(*texts, names=list(theirs.index)) == theirs.obsval.tolist()


def test_templates_are_filled_as_pyemu_fills_them(pyemu, tmp_path):
    (tmp_path / "a.tpl").write_text(TEMPLATE)
    pyemu.write_to_template(
        {"kx": 12.5, "ss": -2.5e-5}, str(tmp_path / "a.tpl"), str(tmp_path / "in")
    )
    theirs = (tmp_path / "in").read_text().splitlines()
    ours = PestTemplate(tmp_path / "a.tpl").render({"KX": 12.5, "Ss": -2.5e-5}).splitlines()
    assert (ours[0], len(ours[1])) == (theirs[0], len(theirs[1]))
    for field in (slice(0, 25), slice(26, 52)):
        assert float(ours[1][field]) == float(theirs[1][field])


@pytest.mark.parametrize(
    ("instructions", "output", "expected"),
    [
        ("pif %\n%STEP% %2 HEAD =% !a!\n", OUTPUT, 2.5),
        ("PIF #\r\nL2 T16 #=#\r\n& !a!\r\n", OUTPUT, -0.035),
        ("pif @\nl1 @(@ !a! @)@\n", "size (1.0D+03)kg\n", 1e3),
        ("pif @\nl1 !a! @-@ !b!\n", "-1.5-2.5\n", [-1.5, 2.5]),
        ("pif @\nl4 (a)23:24\n", OUTPUT, 11.75),
        ("pif @\nl1 w !a! w !b!\n", "name\t1.5\t\t2.5\n", [1.5, 2.5]),
    ],
)
def test_further_instructions(read, instructions, output, expected):
    assert read(instructions, output) == expected


def test_observations_are_picked_and_ordered_by_name(read, tmp_path):
    assert read(INSTRUCTIONS, names=["F2", "q*"]) == [-9.25, -0.035, 4]
    for table in ("name,value\nW3,0\nh1,0\n", "value,group,name\n0,q1,W3\n0,heads,h1\n"):
        (tmp_path / "data.csv").write_text(table)
        assert read(INSTRUCTIONS, names_from=tmp_path / "data.csv") == [-12.25, 1.25]


@pytest.mark.parametrize(
    ("line", "fault", "message"),
    [
        ("l1 x3", ValueError, "a.ins, line 2: 'x3' is not an instruction"),
        ("l1 @open !a!", ValueError, "'@' is not an instruction"),
        ("l1 !a! !A!", ValueError, "read twice"),
        ("w !a!", ValueError, "must start with"),
        ("l9 !a!", RunFailed, "ends before l9"),
        ("@STEP 3@ !a!", RunFailed, "no later line has 'STEP 3'"),
        ("@débit@ !a!", RunFailed, "no later line has 'débit'"),
        ("l1 !a!", RunFailed, r"a.out, line 1: .* found 'MODEL' \(a.ins, line 2\)"),
        ("l4 [a]12:24", RunFailed, "found '10.5    11.7'"),
        ("l5 (a)30:40", RunFailed, "expected a number for a"),
    ],
)
def test_a_fault_names_its_line(read, line, fault, message):
    with pytest.raises(fault, match=message):
        read(f"pif @\n{line}\n")


def test_a_number_fills_its_field_with_digits():
    rng = np.random.default_rng(0)
    for value in (rng.normal(size=300) * 10.0 ** rng.integers(-12, 12, 300)).tolist():
        for width in (10, 13, 24):
            text = fit_to_width(value, width)
            assert len(text) <= width
            assert "." in text
            assert abs(float(text) / value - 1) <= (5 * 10.0 ** (6 - width) if width < 24 else 0)
    assert [fit_to_width(x, 6) for x in (9.999999, -0.9999999, 99999.9, 9.99999e-10)] == [
        "10.000",
        "-1.000",
        "1.0E5",
        "1.E-9",
    ]
    assert [fit_to_width(x, 5) for x in (0.12344, 1234.4, 0.0, 1e5, 1.234e-9)] == [
        ".1234",
        "1234.",
        "0.0",
        "1.0E5",
        None,
    ]


@pytest.fixture
def study(tmp_path):
    def study(template):
        (tmp_path / "a.tpl").write_text(template)
        (tmp_path / "a.ins").write_text("pif @\nl2 !k! !s! !again!\n")
        return Study(
            parameters={name: {"prior": "uniform", "low": 1, "high": 2} for name in ("KX", "Ss")},
            model={
                "kind": "pest",
                "command": ["cp", "a.in", "a.out"],
                "templates": {"a.in": tmp_path / "a.tpl"},
                "outputs": {"y": {"file": "a.out", "instructions": tmp_path / "a.ins"}},
            },
            design={"kind": "lhs", "runs": 3},
        )

    return study


def test_a_study_runs_on_unchanged_files(study, tmp_path):
    runs = study(TEMPLATE.replace("end", "~kx    ~")).run(tmp_path / "out", progress=False).runs
    k, storage, again = runs["outputs"]["y"].T
    assert storage.tolist() == runs["parameters"]["Ss"].tolist()
    assert k.tolist() == again.tolist()
    assert_allclose(k, runs["parameters"]["KX"], atol=5e-7)


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (TEMPLATE.replace("Kx", "Kxx"), "line 3: 'kxx' is not a parameter; did you mean 'KX'"),
        (TEMPLATE.replace("ss", "kx"), "never receives 'Ss'"),
        (TEMPLATE + "~kx\n", "line 4: expected a name between"),
        (TEMPLATE[6:], "line 1: expected 'ptf'"),
    ],
)
def test_a_bad_template_is_refused_before_any_run(study, template, message):
    with pytest.raises(InputError, match=message):
        study(template)
