import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from calibrum import InputError, Series
from calibrum.journal.frames import Journal
from calibrum.journal.packing import pack_outputs, pack_values, unpack_outputs, unpack_values

FRAMES = [({"type": "run", "n": n}, b"key%d" % n, bytes([n]) * 5 * n) for n in range(4)]


def written(path):
    journal = Journal(path, write=True)
    entries = [journal.append(*frame) for frame in FRAMES]
    journal.flush()
    return path.read_bytes(), [entry.offset + entry.length for entry in entries]


def frames(journal):
    return [(e.facts, e.key, journal.read(e.length, e.offset)) for e in journal.entries()]


def test_a_journal_cut_at_any_byte_keeps_its_whole_frames_and_grows_again(tmp_path):
    path = tmp_path / "journal"
    whole, ends = written(path)
    for size in range(len(whole) + 1):
        path.write_bytes(whole[:size])
        expected = FRAMES[: sum(end <= size for end in ends)]
        assert frames(Journal(path)) == expected
        assert path.stat().st_size == size
        writer = Journal(path, write=True)
        assert frames(writer) == expected
        writer.append(*FRAMES[0])
        writer.flush()
        reader = Journal(path)
        assert frames(reader) == [*expected, FRAMES[0]]
        assert not reader.damaged


def test_a_damaged_byte_costs_only_its_own_frame(tmp_path):
    path = tmp_path / "journal"
    whole, ends = written(path)
    for position in range(ends[0], ends[1]):
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 0x10]) + whole[position + 1 :])
        journal = Journal(path, write=True)
        assert frames(journal) == [FRAMES[0], *FRAMES[2:]]
        assert journal.damaged == 1


@pytest.mark.parametrize(
    ("start", "message"), [(b"calibrum journal 2\n", "newer"), (b"Dear diary", "not a Calibrum")]
)
def test_another_format_is_refused_and_left_alone(tmp_path, start, message):
    (tmp_path / "journal").write_bytes(start)
    with pytest.raises(InputError, match=message):
        Journal(tmp_path / "journal", write=True)
    assert (tmp_path / "journal").read_bytes() == start


numbers = st.floats(allow_nan=False)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.dictionaries(st.text(), numbers | st.lists(numbers, min_size=1), min_size=1))
def test_values_come_back_bit_for_bit_in_any_order(values):
    key = pack_values(values)
    assert key == pack_values(dict(reversed(values.items())))
    assert pack_values(unpack_values(key)) == key
    assert {n: np.asarray(v).tolist() for n, v in unpack_values(key).items()} == values


def test_a_key_tells_neighbouring_floats_and_if_asked_their_order_apart():
    assert pack_values({"x": 0.1}) != pack_values({"x": np.nextafter(0.1, 1)})
    assert pack_values({"x": 2}) == pack_values({"x": 2.0})
    assert pack_values({"a": 1.0, "b": 2.0}, True) != pack_values({"b": 2.0, "a": 1.0}, True)


def test_outputs_keep_their_shapes_and_coordinates():
    field = np.arange(6.0).reshape(3, 2).T
    back = unpack_outputs(pack_outputs({"s": Series(1.5), "f": Series(field, np.ones((3, 2)))}))
    assert (back["s"].values.shape, back["s"].values, back["s"].along) == ((), 1.5, None)
    assert np.array_equal(back["f"].values, field)
    assert np.array_equal(back["f"].along, np.ones((3, 2)))
