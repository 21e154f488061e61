import shutil

import pytest

from amiss.watching import lines
from amiss.watching.following import FileFeed


def drained(feed):
    return b"".join(feed.read().data for _ in range(8))


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log.csv").write_bytes(b"1\n2\n")
    return tmp_path / "log.csv"


def test_a_half_written_line_waits(log):
    feed = FileFeed(log, None, True, print)
    append(log, b"3")
    assert drained(feed) == b"1\n2\n"
    append(log, b"4\n")
    assert feed.read() == (b"34\n", 3)


def rename(log, name):
    log.rename(log.with_name(name))


def copy_and_truncate(log, name):
    shutil.copy(log, log.with_name(name))
    log.write_bytes(b"")


@pytest.mark.parametrize("rotate", [rename, copy_and_truncate])
@pytest.mark.parametrize("restarted", [False, True])
def test_rotation_loses_no_line(log, rotate, restarted):
    feed = FileFeed(log, None, True, print)
    drained(feed)
    append(log, b"3\n")
    rotate(log, "log.csv.1")
    append(log, b"4\n5\n6\n7\n")
    feed = FileFeed(log, feed.position, True, print) if restarted else feed
    assert drained(feed) == b"3\n4\n5\n6\n7\n"


def test_a_file_rewritten_even_longer_is_read_from_its_start(log):
    notices = []
    feed = FileFeed(log, None, True, notices.append)
    drained(feed)
    log.write_bytes(b"7\n8\n9\n")
    assert drained(feed) == b"7\n8\n9\n"
    assert "truncated" in notices[0]


def test_an_endless_line_is_skipped_and_counted(log):
    notices = []
    feed = FileFeed(log, None, True, notices.append)
    append(log, b"x" * (lines.LONGEST_LINE + 9))
    assert drained(feed) == b"1\n2\n"
    append(log, b"xx\n4\n")
    assert [found for found in (feed.read(), feed.read()) if found.data] == [(b"4\n", 4)]
    assert notices == ["line 3 is longer than 1 MB; skipped"]
