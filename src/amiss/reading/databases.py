"""SQLite and PostgreSQL, read-only. A password is never part of what comes out."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from amiss.errors import AmissError, quoted
from amiss.reading.frames import typed_table
from amiss.reading.objects import column_of
from amiss.reading.table import ReadOptions, Table
from amiss.reading.typist import Typist

SQLITE = b"SQLite format 3\0"

_URI = re.compile(r"([A-Za-z][A-Za-z0-9]+)(?:\+\w+)?://(.*)", re.DOTALL)
_ROWS_AT_A_TIME = 50_000
_SECONDS_TO_CONNECT = 10
_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}


def is_uri(data: object) -> bool:
    return isinstance(data, str) and _URI.match(data) is not None


def read_database(uri: str, options: ReadOptions) -> Table:
    scheme, rest = _URI.findall(uri)[0]
    if scheme.lower() == "sqlite":
        # sqlite:///a/b.db is a relative path by custom, but is often meant as an absolute one.
        absolute = Path(unquote(rest.partition("?")[0]))
        relative = Path(unquote(rest.partition("?")[0]).removeprefix("/"))
        return read_sqlite(absolute if absolute.is_file() and not relative.is_file() else relative, options)
    if scheme.lower() in ("postgres", "postgresql"):
        return _read_postgres(rest, options)
    raise AmissError(f"Cannot read from {scheme}://. Give a file, or a sqlite:/// or postgresql:// address.")


def read_sqlite(path: Path, options: ReadOptions) -> Table:
    """Without a query: the only table."""
    if not path.is_file():
        raise AmissError(f"There is no database {str(path)!r}. Write sqlite:///relative.db or sqlite:////absolute.db.")
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{_mode(path)}", uri=True)) as connection:
            # Read-only still lets ATTACH and VACUUM INTO make files.
            connection.set_authorizer(
                lambda action, *_: sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY
            )
            return _fetched(connection.execute(options.query or _only_table(connection, path)), path.name, options)
    except (sqlite3.Error, OSError, UnicodeError) as error:
        raise AmissError(f"Cannot read {path.name}: {_first_line(error)}. Give one SELECT as --query.") from error


def _mode(path: Path) -> str:
    """Even read-only, SQLite would make a write-ahead log for a closed database that uses one."""
    with path.open("rb") as file:
        uses_log = file.read(19)[18:] == b"\2"
    return "immutable=1" if uses_log and not Path(f"{path.resolve()}-wal").exists() else "mode=ro"


def _only_table(connection: sqlite3.Connection, path: Path) -> str:
    listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    names = [name for (name,) in connection.execute(listing)]
    if len(names) != 1:
        raise AmissError(f"{path.name} has the tables {quoted(names) or 'none'}. Say what to read with --query.")
    return 'SELECT * FROM "{}"'.format(names[0].replace('"', '""'))


def _read_postgres(address: str, options: ReadOptions) -> Table:
    import psycopg

    location, password = _without_password(address)
    name = f"postgresql://{location.partition('?')[0]}"
    if not options.query:
        raise AmissError(f'{name} is a database. Say what to read with --query "SELECT ...".')
    remedy = "Check the address and the password."
    try:
        timeout = None if "connect_timeout=" in location else _SECONDS_TO_CONNECT
        with closing(psycopg.connect(f"postgresql://{location}", password=password, connect_timeout=timeout)) as link:
            remedy = "Give one SELECT as --query."
            link.read_only = True
            # A named cursor takes a single query only, so that none can end the read-only transaction.
            with link.cursor("amiss") as cursor:
                return _fetched(cursor.execute(options.query.rstrip("; \n").encode()), name, options)
    except (psycopg.Error, UnicodeError) as error:
        message = f"Cannot read {name}: {_first_line(error)}. {remedy}"
    # Raised out here, so that no traceback leads to the driver's error.
    raise AmissError(message)


def _without_password(address: str) -> tuple[str, str | None]:
    """The driver gets the password apart from the address, so that it cannot quote it in an error."""
    passwords = re.findall(r"[?&]password=([^&]*)", address)
    address = re.sub(r"(?<=[?&])password=[^&]*&?", "", address).rstrip("?&")
    login, at, location = address.rpartition("@")
    user, colon, password = login.partition(":")
    if "?" in user or (password.partition("/")[0].isdigit() and re.search(r"\?\w+=", password)):
        user, at, location, colon = "", "", address, ""  # that @ is in a parameter
    passwords += [password] * bool(colon)
    return user + at + location, unquote(passwords[0]) if passwords else None


def _fetched(cursor: Any, name: str, options: ReadOptions) -> Table:
    names = [column[0] for column in cursor.description or ()]
    values: list[list[Any]] = [[] for _ in names]
    while rows := cursor.fetchmany(_ROWS_AT_A_TIME):
        for column, more in zip(values, zip(*rows, strict=True), strict=True):
            column += more
    return typed_table(map(column_of, names, values), Table(pl.DataFrame(), name), Typist(options))


def _first_line(error: Exception) -> str:
    return " ".join(str(error).strip().partition("\n")[0].split()).rstrip(".")
