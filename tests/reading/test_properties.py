import gzip
import io
import random

import polars as pl
import pytest

import amiss
from tests.reading.saving import clean_table, saved_somehow

PIECES = [
    *(b",", b";", b"\t", b" ", b"|", b'"', b"\n", b"\n", b"\n", b"\r", b"\r\n", b"#", b"\0", b"\xff\xfe", b"\xe9"),
    *(b"1", b"2.5", b"1,234", b"-999", b"007", b"1e999", b"nan", b"9" * 25, b"true", b"a", b"time", b"Total", b"?"),
    *(b"2020-01-01", b"31/02/20", b"12:30", b" PM", b"+25:00", b"Z", b"Jan", b"*", b"^x$", b'{"a":', b"}", b"[", b"]"),
]


@pytest.mark.parametrize("seed", range(100))
def test_a_table_saved_in_any_mix_of_forms_reads_back_the_same(seed, table_of):
    clean = clean_table(seed)
    data, lines, has_header = saved_somehow(clean, seed)
    table = table_of(data)
    assert table.frame().rows() == clean.rows()
    assert table.names == (clean.columns if has_header else ["x0", "x1", "x2", "x3", "x4"])
    assert table.lines.tolist() == lines
    assert not [problem for problem in table.problems if problem.line]


def arbitrary_bytes(rng):
    if rng.random() < 0.4:
        return b"".join(rng.choices(PIECES, k=rng.randint(0, 60)))
    if rng.random() < 0.2:
        start = rng.choice(
            [b"", b"PAR1", b"PK\3\4", b"\x1f\x8b", b"\x93NUMPY", b"\xd0\xcf\x11\xe0", b"SQLite format 3\0"]
        )
        return start + rng.randbytes(rng.randint(0, 200))
    table, parquet = clean_table(0, 12), io.BytesIO()
    table.write_parquet(parquet)
    sound = [saved_somehow(table, rng.random())[0]] * 4 + [table.write_ndjson().encode(), parquet.getvalue()]
    data = bytearray(rng.choice(sound))
    for _ in range(rng.randint(1, 8)):
        at = rng.randrange(len(data) + 1)
        data[at : at + rng.choice([0, 1, 1, 30])] = rng.choice(PIECES)
    return gzip.compress(data) if rng.random() < 0.05 else bytes(data)


@pytest.mark.parametrize("seed", range(4))
def test_arbitrary_bytes_give_a_table_or_a_one_line_error(seed, saved):
    rng = random.Random(seed)
    for _ in range(50):
        path = saved(arbitrary_bytes(rng))
        try:
            frame = amiss.read(path)
        except amiss.AmissError as error:
            assert "\n" not in str(error)
        else:
            assert isinstance(frame, pl.DataFrame)
            assert amiss.inspect(path)["rows"] == len(frame) > 0
