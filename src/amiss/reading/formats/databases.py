"""SQLite and PostgreSQL, read-only. A password is never part of what comes out."""

import os
import re
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from amiss.errors import AmissError, quoted
from amiss.reading.formats.objects import column_of, typed_table
from amiss.reading.table import Problem, ReadOptions, Table
from amiss.reading.values.inference import TypeInference

SQLITE = b"SQLite format 3\0"

_URI = re.compile(r"([A-Za-z][A-Za-z0-9]+)(?:\+\w+)?://(.*)", re.DOTALL)
_HAS_PLAIN_LOGIN = re.compile(r"(?:[^@/]*@)?[^@/:]+(?::\d+)?/[^/:]*").fullmatch
_UNLOCKED = "immutable=1"
_ATTEMPTS = 5
_TIME_TYPES = ("date", "time", "timetz", "timestamp", "timestamptz", "interval")
_ROWS_AT_A_TIME = 50_000
_SECONDS_TO_CONNECT = 10
_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}


def is_uri(data: object) -> bool:
    return isinstance(data, str) and _URI.match(data) is not None


def read_database(uri: str, options: ReadOptions) -> Table:
    scheme = uri.partition(":")[0].partition("+")[0]
    if scheme.lower() not in DATABASES:
        raise AmissError(f"Cannot read from {scheme}://. Give a file, or a sqlite:/// or postgresql:// address.")
    return DATABASES[scheme.lower()](uri, options)


def sqlite_path(uri: str) -> Path:
    """sqlite:///a/b.db is a relative path by custom, but is often meant as an absolute one."""
    written = unquote(uri.partition("://")[2].partition("?")[0])
    absolute, relative = Path(written), Path(written.removeprefix("/"))
    return absolute if absolute.is_file() and not relative.is_file() else relative


def read_sqlite(path: Path, options: ReadOptions) -> Table:
    """Without a query: the only table."""
    if not path.is_file():
        raise AmissError(f"There is no database {str(path)!r}. Write sqlite:///relative.db or sqlite:////absolute.db.")
    try:
        for _ in range(_ATTEMPTS):
            if (table := _read_unless_changed(path, options)) is not None:
                return table
    except (sqlite3.Error, OSError, UnicodeError) as error:
        raise AmissError(f"Cannot read {path.name}: {_first_line(error)}. Give one SELECT as --query.") from error
    raise AmissError(f"{path.name} keeps changing. To read beside its writer, get write access to it and its folder.")


def _read_unless_changed(path: Path, options: ReadOptions) -> Table | None:
    """Without locks, neither rows nor an error mean anything if the file was written to meanwhile."""
    written, mode = path.stat().st_mtime_ns, _mode(path.resolve())
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as connection:
            # This refuses every write in any mode. Read-only alone would let ATTACH and VACUUM INTO make files.
            connection.set_authorizer(
                lambda action, *_: sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY
            )
            table = _fetched(connection.execute(options.query or _only_table(connection, path)), path.name, options)
    except sqlite3.Error:
        if mode != _UNLOCKED or path.stat().st_mtime_ns == written:
            raise
        return None
    return table if mode != _UNLOCKED or path.stat().st_mtime_ns == written else None


def _mode(path: Path) -> str:
    """A database with a write-ahead log is safe beside a writer only if the reader opens that log too.

    Where there is no log yet, SQLite makes one, and removes it again only for a connection that may write.
    """
    with path.open("rb") as file:
        uses_log = file.read(19)[18:] == b"\2"
    if not uses_log or Path(f"{path}-wal").exists():
        return "mode=ro"
    return "mode=rw" if os.access(path, os.W_OK) and os.access(path.parent, os.W_OK) else _UNLOCKED


def _only_table(connection: sqlite3.Connection, path: Path) -> str:
    listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    names = [name for (name,) in connection.execute(listing)]
    if len(names) != 1:
        raise AmissError(f"{path.name} has the tables {quoted(names) or 'none'}. Say what to read with --query.")
    return 'SELECT * FROM "{}"'.format(names[0].replace('"', '""'))


def _read_postgres(uri: str, options: ReadOptions) -> Table:
    import psycopg

    location, password = _without_password(uri.partition("://")[2])
    name = f"postgresql://{location.partition('?')[0]}"
    if not options.query:
        raise AmissError(f'{name} is a database. Say what to read with --query "SELECT ...".')
    remedy = "Check the address and the password."
    try:
        timeout = None if "connect_timeout=" in location else _SECONDS_TO_CONNECT
        with closing(psycopg.connect(f"postgresql://{location}", password=password, connect_timeout=timeout)) as link:
            remedy = "Give one SELECT as --query."
            link.read_only = True
            # The driver reads these styles only. The order of day and month in the query stays the server's.
            link.execute("SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres")
            beyond = _times_beyond_python(link)
            # A named cursor takes a single query only, so that none can end the read-only transaction.
            with link.cursor("amiss") as cursor:
                table = _fetched(cursor.execute(options.query.rstrip("; \n").encode()), name, options)
            table.problems += [Problem(f"Times like {quoted(beyond, 3)} are read as missing.")] * bool(beyond)
            return table
    except (psycopg.Error, UnicodeError) as error:
        message = f"Cannot read {name}: {_first_line(error)}. {remedy}"
    # Raised out here, so that no traceback leads to the driver's error.
    raise AmissError(message)


def _times_beyond_python(link: Any) -> dict[str, None]:
    """Makes infinity, years BC and the like missing values. The result collects them as they are fetched."""
    import psycopg

    beyond: dict[str, None] = {}

    class Lenient(psycopg.adapt.Loader):
        def __init__(self, oid: int, context: Any = None) -> None:
            super().__init__(oid, context)
            usual: Any = psycopg.adapters.get_loader(oid, self.format)
            self.usual = usual(oid, context)

        def load(self, data: Any) -> Any:
            try:
                return self.usual.load(data)
            except psycopg.DataError:
                return beyond.setdefault(bytes(data).decode())

    for name in _TIME_TYPES:
        link.adapters.register_loader(name, Lenient)
    return beyond


def _without_password(address: str) -> tuple[str, str | None]:
    """The driver gets the password apart from the address, so that it cannot quote it in an error.

    For libpq the login ends at the first @ before any /. Where that leaves no plain host and database, the password
    has an @ or a / that was not escaped, and the login ends at the last @ before the parameters.
    """
    end = address.partition("/")[0].find("@")
    parameters = re.compile(r"\?[\w%]+=").search(address, end + 1)
    place, query = (address[: parameters.start()], address[parameters.start() + 1 :]) if parameters else (address, "")
    end = end if _HAS_PLAIN_LOGIN(place) else place.rfind("@")
    user, colon, password = place[: max(end, 0)].partition(":")
    passwords, kept = [password] * bool(colon), []
    for pair in filter(None, query.split("&")):
        key, _, value = pair.partition("=")
        if unquote(key) == "password":
            passwords.append(value)
        else:
            kept.append(pair)
    location = user + place[max(end, 0) :] + "?" * bool(kept) + "&".join(kept)
    return location, unquote(passwords[-1]) if passwords else None


def _fetched(cursor: Any, name: str, options: ReadOptions) -> Table:
    names = [column[0] for column in cursor.description or ()]
    values: list[list[Any]] = [[] for _ in names]
    while rows := cursor.fetchmany(_ROWS_AT_A_TIME):
        for column, more in zip(values, zip(*rows, strict=True), strict=True):
            column += more
    return typed_table(map(column_of, names, values), Table(pl.DataFrame(), name), TypeInference(options))


def _first_line(error: Exception) -> str:
    return " ".join(str(error).strip().partition("\n")[0].split()).rstrip(".")


DATABASES: dict[str, Callable[[str, ReadOptions], Table]] = {
    "sqlite": lambda uri, options: read_sqlite(sqlite_path(uri), options),
    "postgres": _read_postgres,
    "postgresql": _read_postgres,
}
"""What reads an address, by its scheme."""
