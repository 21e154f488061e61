import gzip
import json
import multiprocessing
import signal
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from subprocess import PIPE

import numpy as np
import polars as pl
import pytest

import amiss
from amiss.cli import main
from amiss.samples import faulty_orders, normal_orders
from amiss.storage import archive
from amiss.streaming.adapting import Adapter
from amiss.watching.checkpoint import Checkpoint
from tests.conftest import without_first_run_notice
from tests.scoring.test_series import machines, series
from tests.watching.watches import alerts, lines_in, prepare, start, wait_for


@pytest.fixture
def lines(cli):
    return prepare()


def unbroken(cli, lines, *options):
    Path("whole.csv").write_bytes(b"".join(lines))
    return alerts(cli("watch", "whole.csv", "--model", "m.amiss", "--no-follow", *options).out)


def test_a_series_gives_the_events_of_a_scan(cli, lines):
    written, events = unbroken(cli, lines), amiss.load("m.amiss").scan("whole.csv").events
    assert [alert["type"] for alert in written] == ["event_start", "event_end"] * len(events)
    ends = [(alert["start_row"], alert["end_row"], alert["reason"]) for alert in written[1::2]]
    assert ends == events.select("start_row", "end_row", "reason").rows()
    assert len(events) >= 10


@pytest.mark.parametrize("write", [pl.DataFrame.write_csv, pl.DataFrame.write_ndjson])
def test_a_table_gives_its_flagged_rows_and_goes_on_after_a_bad_line(cli, write):
    model = amiss.fit(normal_orders())
    model.save("m.amiss")
    good = write(faulty_orders()).encode().splitlines(keepends=True)
    Path("today").write_bytes(b"".join([*good[:9], b"\xff garbage\n", *good[9:]]))
    ran = cli("watch", "today", "--model", "m.amiss", "--no-follow")
    flagged = model.scan("today", encoding="utf-8").rows["is_anomaly"].arg_true()
    assert [alert["row"] for alert in alerts(ran.out)] == flagged.to_list()
    assert all(alert["reason"] for alert in alerts(ran.out))
    assert (ran.status, ran.err.count("\n"), "line 10" in ran.err) == (0, 1, True)


def test_a_state_of_another_model_is_refused(cli, lines):
    unbroken(cli, lines, "--state", "s")
    amiss.fit(normal_orders(100)).save("m.amiss")
    ran = cli("watch", "whole.csv", "--model", "m.amiss", "--state", "s")
    assert (ran.status, "another model" in ran.err) == (2, True)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, "closed pipe"])
def test_a_lone_row_is_answered_at_once_and_the_watch_ends_cleanly(cli, lines, ending):
    with start("--all", "--state", "s", stdin=PIPE, stdout=PIPE, stderr=PIPE, bufsize=0) as watch:
        watch.stdin.write(lines[0] + lines[1])
        assert json.loads(watch.stdout.readline())["row"] == 0
        assert "Another watch" in cli("watch", "--model", "m.amiss", "--state", "s").err
        if ending == "closed pipe":
            watch.stdout.close()
            watch.stdin.write(lines[2])
        else:
            watch.send_signal(ending)
        assert (watch.wait(30), without_first_run_notice(watch.stderr.read().decode())) == (0, "")


def watch_until_killed(folder):
    import os

    from amiss.watching import watcher

    os.chdir(folder)
    watcher._CHECKPOINT_SECONDS = 0.03
    main(["watch", "log.csv", "--model", "m.amiss", "--state", "s", "--out", "alerts.jsonl", "--all", "--adapt"])


@pytest.mark.xdist_group("kills")
def test_fifty_kills_while_a_file_grows_give_the_alerts_of_an_unbroken_run(cli, lines):
    rng, content = np.random.default_rng(0), b"".join(lines)
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["amiss.watching.watcher", "amiss.cli", __name__])
    with Path("log.csv").open("wb", buffering=0) as log:
        for share in np.array_split(np.frombuffer(content, np.uint8), 50):
            watch = context.Process(target=watch_until_killed, args=(Path.cwd(),))
            watch.start()
            first, *rest = np.array_split(share, 4)
            written = lines_in("alerts.jsonl")
            log.write(first.tobytes())
            if rng.random() < 0.7:  # otherwise it dies while starting up
                wait_for(lambda: lines_in("alerts.jsonl") > written)  # noqa: B023
            for part in rest:
                log.write(part.tobytes())
                time.sleep(rng.random() * 0.03)
            watch.kill()
            watch.join()
    cli(
        "watch",
        "log.csv",
        "--model",
        "m.amiss",
        "--state",
        "s",
        "--out",
        "alerts.jsonl",
        "--all",
        "--adapt",
        "--no-follow",
    )
    assert alerts(Path("alerts.jsonl").read_text()) == unbroken(cli, lines, "--all", "--adapt", "--state", "other")
    assert not list(Path().glob(".*part"))


def test_through_a_real_broker(cli, lines, program):
    broker, subscribe, publish = (program(f"mosquitto{name}", "/usr/sbin") for name in ("", "_sub", "_pub"))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    Path("broker.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\nlog_type subscribe\n")
    topic = ["-h", "127.0.0.1", "-p", str(port), "-t", "pump"]
    expected = unbroken(cli, lines[:701])
    messages = pl.read_csv("whole.csv").write_ndjson().encode()

    def listening():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([broker, "-c", "broker.conf"], stderr=PIPE) as server:
        try:
            wait_for(listening)
            with subprocess.Popen([subscribe, *topic, "-q", "1", "-C", "700", "-W", "100"], stdout=PIPE) as subscriber:
                watch = start(stdin=subscriber.stdout, stdout=PIPE)
                assert b"pump" in server.stderr.readline()
                subprocess.run([publish, *topic, "-q", "1", "-l"], input=messages, check=True)
                written = alerts(watch.communicate(timeout=120)[0])
        finally:
            server.terminate()
    assert [alert | {"line": 0} for alert in written] == [alert | {"line": 0} for alert in expected]
    assert written


def test_the_number_of_unknown_groups_that_are_tracked_is_limited(cli, monkeypatch):
    monkeypatch.setattr("amiss.watching.watcher.MOST_NEW_GROUPS", 10)
    amiss.fit(machines(0, "PQ"), by="machine").save("m.amiss")
    series(40).with_columns(machine=pl.format("new {}", pl.int_range(40))).write_csv("today.csv")
    ran = cli("watch", "today.csv", "--model", "m.amiss", "--no-follow", "--state", "s")
    assert [alert["reason"] for alert in alerts(ran.out)] == [f"machine new {n}, never seen before" for n in range(40)]
    assert "forgetting the oldest" in ran.err
    assert len(archive.load_archive("s", Checkpoint).events.tracks) <= 12


RESUMING = ("watch", "log.csv", "--model", "m.amiss", "--no-follow", "--all", "--state", "s")


def test_a_half_written_line_is_left_for_the_next_run(cli, lines):
    content, written = b"".join(lines[:100]), []
    for end in (20, len(content) // 2, len(content) - 1, len(content), len(content)):
        Path("log.csv").write_bytes(content[:end])
        ran = cli(*RESUMING)
        written += alerts(ran.out)
        assert (ran.status, "has no end yet" in ran.err) == (0, end < len(content))
    assert written == unbroken(cli, lines[:100], "--all", "--state", "other")


@pytest.mark.parametrize("rows_before", [0, 10])
def test_another_output_is_only_added_to(cli, lines, rows_before):
    Path("log.csv").write_bytes(b"".join(lines[: 1 + rows_before]))
    cli(*RESUMING, "--out", "first.jsonl")
    theirs = "x" * 5000 + '\n{"id":"row-15"}\n{"id":"no line feed"}'
    Path("second.jsonl").write_text(theirs)
    Path("log.csv").write_bytes(b"".join(lines[:21]))
    cli(*RESUMING, "--out", "second.jsonl")
    ours = alerts(Path("second.jsonl").read_text().removeprefix(theirs + "\n"))
    assert [alert["row"] for alert in ours] == list(range(rows_before, 20))


@pytest.mark.parametrize("moving", ["create", "copytruncate"])
def test_logrotate_may_rotate_the_input_and_the_output_and_send_sighup(cli, lines, program, moving):
    logrotate = program("logrotate", "/usr/sbin")
    header, *rows = pl.read_csv(b"".join(lines[:151]))[:, ::-1].write_csv().encode().splitlines(keepends=True)
    Path("log.csv").write_bytes(header)
    with start("log.csv", "--all", "--out", "alerts") as watch, ExitStack() as stack:
        stack.callback(watch.kill)
        rules = f"rotate 5\ncompress\n{moving}\npostrotate\nkill -HUP {watch.pid}\nendscript"
        Path("settings").write_text(f"{Path.cwd()}/log.csv {Path.cwd()}/alerts {{\n{rules}\n}}\n")
        Path("settings").chmod(0o644)
        for part in (rows[:50], rows[50:100], rows[100:]):
            with Path("log.csv").open("ab") as log:
                log.write(b"".join(part))
            wait_for(lambda: lines_in("alerts") >= 50 or watch.poll() is not None)
            subprocess.run([logrotate, "--force", "--state", "status", "settings"], check=True)
        watch.terminate()
        assert watch.wait(60) == 0
    written = alerts(b"".join(gzip.decompress(Path(f"alerts.{n}.gz").read_bytes()) for n in (3, 2, 1)))
    expected = unbroken(cli, lines[:151], "--all")
    assert [alert | {"line": 0} for alert in written] == [alert | {"line": 0} for alert in expected]


def test_sigterm_stops_an_adapting_watch_in_its_backlog_and_the_state_resumes(cli, lines, monkeypatch):
    Path("log.csv").write_bytes(b"".join(lines))
    with monkeypatch.context() as patch:
        review = Adapter.review
        patch.setattr(Adapter, "review", lambda *given: signal.raise_signal(signal.SIGTERM) or review(*given))
        first = alerts(cli(*RESUMING, "--adapt").out)
    assert 0 < len(first) < 1000
    assert first + alerts(cli(*RESUMING, "--adapt").out) == unbroken(cli, lines, "--all", "--adapt", "--state", "other")


@pytest.mark.parametrize("rows_before", [0, 10])
@pytest.mark.parametrize("moving", ["create", "copytruncate\ncompress"])
def test_no_alert_is_repeated_though_the_output_was_rotated_after_a_kill(cli, lines, program, moving, rows_before):
    def run(rows):
        Path("log.csv").write_bytes(b"".join(lines[: 1 + rows]))
        cli(*RESUMING, "--out", "alerts")

    def rotate():
        Path("settings").write_text(f"{Path.cwd()}/alerts {{\nrotate 5\n{moving}\n}}\n")
        Path("settings").chmod(0o644)
        subprocess.run([program("logrotate", "/usr/sbin"), "-f", "-s", "status", "settings"], check=True)

    Path("alerts").write_text('{"id":"row-35"}\n')  # of an earlier watch
    rotate()
    run(rows_before)
    state = Path(RESUMING[RESUMING.index("--state") + 1])
    checkpoint = state.read_bytes()
    for rows in (20, 30):
        run(rows)
        state.write_bytes(checkpoint)  # as if it was killed before the next checkpoint
        rotate()
    run(40)
    *files, _ = sorted(Path().glob("alerts*"))
    texts = [gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes() for file in files]
    assert [alert["row"] for text in texts[::-1] for alert in alerts(text)] == list(range(40))
