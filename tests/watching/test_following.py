import bz2
import gzip
import lzma
import shutil
import subprocess
from dataclasses import replace

import pytest

from amiss.watching import line_counter
from amiss.watching.following import FileFeed


def drained(feed):
    return b"".join(feed.read().data for _ in range(12))


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr("amiss.watching.following._POLL_SECONDS", 0)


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
    append(log, b"x" * (line_counter.LONGEST_LINE + 9))
    assert drained(feed) == b"1\n2\n"
    append(log, b"xx\n4\n")
    assert [found for found in (feed.read(), feed.read()) if found.data] == [(b"4\n", 4)]
    assert notices == ["line 3 is longer than 1 MB; skipped"]


@pytest.mark.parametrize("restarted", [False, True])
@pytest.mark.parametrize("read_before", [b"", b"head\n", b"head\n1\n"])
@pytest.mark.parametrize("moving", ["create", "nocreate", "copytruncate"])
@pytest.mark.parametrize(
    "naming",
    [
        "",
        "compress",
        "compress,delaycompress",
        "extension .csv,compress",
        "dateext,dateformat -2024010{}",
        "dateext,dateformat -2024010{},extension .csv",
        "dateext,dateformat _2024-01-0{},extension .csv,compress,delaycompress",
    ],
)
def test_logrotate_loses_and_repeats_no_line(log, program, naming, moving, read_before, restarted):
    logrotate, settings = program("logrotate", "/usr/sbin"), log.with_name("settings")

    def rotate(day):
        rules = "\n".join(["rotate 9", moving, *naming.format(day).split(",")])
        settings.write_text(f"{log} {{\n{rules}\n}}\n")
        settings.chmod(0o644)
        subprocess.run([logrotate, "--force", "--state", log.with_name("status"), settings], check=True)

    rotate(0)
    log.write_bytes(read_before)
    feed = FileFeed(log, None, True, print)
    assert drained(feed) == read_before
    append(log, b"head\n1\n2\n"[len(read_before) :])
    for day in (1, 2, 3):
        for neighbour in ("log2.csv", "log-2.csv", "log_b.csv", "log2.csv.1"):
            log.with_name(neighbour).write_bytes(b"head\nother\n")
        rotate(day)
        if day < 3:
            append(log, b"head\nday %d\n" % day)
    feed = FileFeed(log, feed.position, True, print) if restarted else feed
    assert read_before + drained(feed) == b"head\n1\n2\nhead\nday 1\nhead\nday 2\n"
    append(log, b"head\n3\n")
    assert drained(feed) == b"head\n3\n"
    rotate(4)
    append(log, b"head\n4\n")
    assert drained(FileFeed(log, feed.position, True, print)) == b"head\n4\n"


@pytest.mark.parametrize(("suffix", "packer"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
@pytest.mark.parametrize("has_listed", [True, False])
def test_files_compressed_out_of_order_are_read_by_their_numbers(log, suffix, packer, has_listed):
    log.with_name("log.csv.1").write_bytes(b"old\n")
    feed = FileFeed(log, None, True, print)
    drained(feed)
    log.with_name("log.csv.1").write_bytes(b"5\n")
    for number, data in {2: b"4\n", 3: b"1\n2\n3\n", 4: b"old\n"}.items():
        log.with_name(f"log.csv.{number}.{suffix}").write_bytes(packer.compress(data))
    log.write_bytes(b"6\n")
    position = feed.position if has_listed else replace(feed.position, passed=None)
    assert drained(FileFeed(log, position, True, print)) == b"3\n4\n5\n6\n"


def test_a_copy_is_not_read_again_though_the_log_grew_before_it_was_truncated(log):
    feed = FileFeed(log, None, True, print)
    shutil.copy(log, log.with_name("log.csv.1"))
    append(log, b"3\n")
    assert drained(feed) == b"1\n2\n3\n"
    log.write_bytes(b"4\n")
    assert drained(feed) == b"4\n"


def test_a_rotation_just_after_a_restart_keeps_the_order(log):
    position = FileFeed(log, None, True, print).position
    rename(log, "log.csv.2")
    append(log, b"3\n")
    feed = FileFeed(log, position, True, print)
    rename(log, "log.csv.1")
    append(log, b"4\n")
    assert drained(feed) == b"1\n2\n3\n4\n"


def test_an_output_with_the_name_of_a_rotated_file_is_not_read(log):
    out = log.with_name("log-20240102.csv")
    feed = FileFeed(log, None, True, print, outputs=[out])
    drained(feed)
    rename(log, "log.csv.1")
    out.write_bytes(b"alert\n")
    append(log, b"3\n")
    assert drained(feed) == b"3\n"


def test_a_damaged_rotated_file_is_reported(log):
    notices = []
    feed = FileFeed(log, None, True, notices.append)
    drained(feed)
    rename(log, "log.csv.2")
    log.with_name("log.csv.1.gz").write_bytes(gzip.compress(b"3\n")[:12])
    append(log, b"4\n")
    assert drained(feed) == b"4\n"
    assert sum("log.csv.1.gz" in notice for notice in notices) == 1


def test_the_hole_that_truncation_leaves_is_no_line(log):
    log.write_bytes(b"\0" * 5000 + b"1\n")
    assert drained(FileFeed(log, None, True, print)) == b"1\n"
