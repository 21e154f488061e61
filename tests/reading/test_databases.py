import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import traceback
from contextlib import closing
from datetime import UTC, date, datetime
from pathlib import Path
from urllib.parse import quote

import psycopg
import pytest

import amiss
from amiss.reading.formats import databases

PASSWORD = "hunter2@/x"


@pytest.fixture
def sqlite(tmp_path):
    with closing(sqlite3.connect(tmp_path / "plant.db")) as connection, connection:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("CREATE TABLE readings (at TEXT, flow)")
        connection.execute("INSERT INTO readings VALUES ('2021-01-01 10:00', 1), ('2021-01-01 11:00', 2.5)")
    return tmp_path / "plant.db"


@pytest.fixture(scope="module")
def postgres(program):
    """The host and port of a server of our own."""
    initdb = program("initdb", *Path("/usr/lib/postgresql").glob("*/bin"))
    user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]

        def run(name, *arguments):
            command = [Path(initdb).with_name(name), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "ada", "-A", "scram-sha-256", "--pwfile", "password", "--no-sync")
        run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder}")
        try:
            with psycopg.connect(host="127.0.0.1", port=port, user="ada", password=PASSWORD, dbname="postgres") as link:
                link.execute(
                    "CREATE TABLE t AS SELECT n, (n * n % 17)::numeric / 2 AS flow FROM generate_series(1, 99) n"
                )
            yield f"127.0.0.1:{port}"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


def test_sqlite(sqlite):
    assert amiss.read(f"sqlite:///{sqlite}", query="SELECT flow FROM readings WHERE flow > 2").rows() == [(2.5,)]
    assert amiss.read(sqlite).rows() == [(datetime(2021, 1, 1, 10), 1), (datetime(2021, 1, 1, 11), 2.5)]


@pytest.mark.parametrize(
    "query", ["DELETE FROM readings", "VACUUM INTO '{}'", "ATTACH '{}' AS other", "SELECT nothing"]
)
def test_sqlite_is_only_read(query, sqlite):
    before = sqlite.read_bytes()
    with pytest.raises(amiss.AmissError, match="Give one SELECT"):
        amiss.read(f"sqlite:///{sqlite}", query=query.format(sqlite.with_name("new.db")))
    with pytest.raises(amiss.AmissError, match="no database"):
        amiss.read(f"sqlite:///{sqlite.with_name('absent.db')}", query="SELECT 1")
    assert (list(sqlite.parent.iterdir()), sqlite.read_bytes()) == ([sqlite], before)


@pytest.mark.parametrize("uri", ["ada:{0}@{2}/postgres", "ada:{1}@{2}/postgres", "{2}/postgres?password={1}&user=ada"])
def test_postgres(uri, postgres):
    uri = "postgresql://" + uri.format(PASSWORD, quote(PASSWORD, safe=""), postgres)
    query = "SELECT flow, timestamp '2021-01-01' AS at, 'a%' AS tag FROM t WHERE n = 3;"
    assert amiss.read(uri, query=query).rows() == [(4.5, datetime(2021, 1, 1), "a%")]
    assert "hunter2" not in str(amiss.inspect(uri, query=query))


@pytest.mark.parametrize("query", ["DELETE FROM t", "SELECT 1; COMMIT; DELETE FROM t", "SELECT * INTO u FROM t"])
def test_postgres_is_only_read(query, postgres):
    uri = f"postgresql://ada:{PASSWORD}@{postgres}/postgres"
    with pytest.raises(amiss.AmissError, match="Give one SELECT"):
        amiss.read(uri, query=query)
    assert len(amiss.read(uri, query="SELECT * FROM t")) == 99


@pytest.mark.parametrize(
    "uri",
    [
        "postgresql://ada:hunter2@{}/postgres",
        "postgresql://ada:hunter2%zz@{}/x?bad=1",
        "mysql://ada:hunter2@{}/x",
        "postgresql:/ada:hunter2@{}/x",
    ],
)
def test_no_error_shows_the_password(uri, postgres):
    with pytest.raises(amiss.AmissError) as raised:
        amiss.read(uri.format(postgres), query="SELECT 1")
    assert "hunter2" not in "".join(traceback.format_exception(raised.value))


def test_no_output_shows_the_password(postgres, cli):
    source = [f"postgresql://ada:{PASSWORD}@{postgres}/postgres", "--query", "SELECT * FROM t", "--method", "pca"]
    ran = [cli("scan", *source), cli("fit", *source, "--out", "m.amiss")]
    assert [result.status for result in ran] == [0, 0]
    assert "hunter2" not in str(ran) + str(amiss.load("m.amiss").schema)


def test_sqlite_beside_a_writer_that_comes_and_goes(sqlite, monkeypatch):
    def write(statement):
        with closing(sqlite3.connect(sqlite)) as connection, connection:
            connection.execute(statement)

    def fetched_meanwhile(*arguments):
        write("UPDATE readings SET flow = 9, at = at || 'longer than it was'")
        return fetched(*arguments)

    for _ in range(12):
        write("INSERT INTO readings SELECT * FROM readings")
    fetched = databases._fetched
    monkeypatch.setattr(databases, "_fetched", fetched_meanwhile)
    assert amiss.read(sqlite)["flow"].to_list() == [1, 2.5] * 4096


def test_sqlite_without_write_access_is_read_again_if_it_changed(sqlite, monkeypatch):
    def fetched_meanwhile(*arguments):
        os.utime(sqlite, ns=(0, sqlite.stat().st_mtime_ns + 10**9))
        return fetched(*arguments)

    monkeypatch.setattr("os.access", lambda *_: False)
    assert len(amiss.read(sqlite)) == 2
    fetched = databases._fetched
    monkeypatch.setattr(databases, "_fetched", fetched_meanwhile)
    with pytest.raises(amiss.AmissError, match="keeps changing"):
        amiss.read(sqlite)


@pytest.mark.parametrize(
    "address",
    [
        "ada:pw@host/db?application_name=a@b",
        "ada@host:5432/db?application_name=a:b@c&password=p@ss",
        "host/db?user=ada@server&password=pw",
        "ada:old@host/db?pass%77ord=new",
        "ada:p?x=y@host/db",
        "ada:pw@host/d@b",
        "ada:pw@[::1]:5432,host/db?user=a@b",
        "/db?host=/run/a@b",
    ],
)
def test_an_address_is_split_as_libpq_does(address):
    location, password = databases._without_password(address)
    expected = psycopg.conninfo.conninfo_to_dict(f"postgresql://{address}")
    assert password == expected.pop("password", None)
    assert psycopg.conninfo.conninfo_to_dict(f"postgresql://{location}") == expected


def test_postgres_times_in_any_style(postgres):
    styles = quote("-c DateStyle=SQL,DMY -c IntervalStyle=iso_8601 -c TimeZone=UTC")
    uri = f"postgresql://ada:{PASSWORD}@{postgres}/postgres?application_name=a@b&options={styles}"
    query = "SELECT t::timestamptz AS at, t::date, interval '1 min' FROM unnest('{02/01/2021,infinity}'::text[]) t"
    assert amiss.read(uri, query=query).rows() == [
        (datetime(2021, 1, 2, tzinfo=UTC), date(2021, 1, 2), 60),
        (None, None, 60),
    ]
    assert "'infinity'" in amiss.inspect(uri, query=query)["problems"][0]["message"]
