"""The file format of models: a zip of JSON and arrays. docs/model-format.md describes it."""

import hashlib
import json
import math
import os
import zipfile
from pathlib import Path
from typing import Any, TypeVar

from amiss.errors import AmissError
from amiss.storage.atomic import check_writable, replacing
from amiss.storage.parts import MismatchError, check_part, from_plain, to_plain
from amiss.version import __version__

Part = TypeVar("Part")

FORMAT_VERSION = 2
LARGEST_FILE = 4 << 30

_MANIFEST, _CONTENT, _ARRAYS = "manifest.json", "content.json", "arrays.bin"


def save(content: Any, path: str | os.PathLike[str]) -> None:
    """`content` is a part, whose tag says what kind of file it makes."""
    kind = content.tag
    check_replaceable(path, kind)
    members = packed(content)
    manifest = {"format": f"amiss {kind}", "version": FORMAT_VERSION, "written_by": __version__}
    members = {_MANIFEST: json.dumps(manifest | {"sha256": digest(members)}, indent=1).encode(), **members}
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, data in members.items():
            # Without a date, the same model always gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), data)


def check_replaceable(path: str | os.PathLike[str], kind: str) -> None:
    """A model replaces only a model: in `--out d/*.csv`, the shell makes the first of the data files the output."""
    check_writable(path)
    try:
        if not Path(path).exists() or not Path(path).stat().st_size:
            return
        with zipfile.ZipFile(path) as archive:
            is_own = json.loads(archive.read(_MANIFEST))["format"] == f"amiss {kind}"
    except PermissionError:
        is_own = False
    except Exception:  # a damaged one may be replaced
        is_own = is_archive(path)
    if not is_own:
        raise AmissError(f"{str(path)!r} exists and is not an amiss {kind}. Choose another name, or delete it first.")


def packed(content: Any) -> dict[str, bytes]:
    arrays = bytearray()
    plain = to_plain(content, arrays)
    return {_CONTENT: json.dumps(plain, allow_nan=False).encode(), _ARRAYS: bytes(arrays)}


def digest(members: dict[str, bytes]) -> str:
    return hashlib.sha256(members[_CONTENT] + members[_ARRAYS]).hexdigest()


def checksum(path: str | os.PathLike[str]) -> str:
    """Of a file that has been loaded. It names the content as saved, whatever a later version makes of it."""
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read(_MANIFEST))["sha256"]


def is_archive(path: str | os.PathLike[str]) -> bool:
    """By the name of its first member, which even a truncated file has."""
    if not os.path.isfile(path):  # noqa: PTH113 (Path raises for a name that is too long)
        return False
    with Path(path).open("rb") as file:
        start = file.read(30 + len(_MANIFEST))
    return start.startswith(b"PK") and start.endswith(_MANIFEST.encode())


def load_archive(path: str | os.PathLike[str], cls: type[Part]) -> Part:
    name, kind = repr(str(path)), vars(cls)["tag"]
    if not os.path.isfile(path):  # noqa: PTH113
        raise AmissError(f"There is no {kind} file {name}. Check the path.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST_FILE:
                raise AmissError(f"{name} unpacks to over {LARGEST_FILE >> 30} GB. No amiss {kind} is so large.")
            manifest = json.loads(archive.read(_MANIFEST))
            _check_format(manifest, name, kind)
            members = {member: archive.read(member) for member in (_CONTENT, _ARRAYS)}
        if digest(members) != manifest["sha256"]:
            raise ValueError("the checksum differs")
        plain = json.loads(members[_CONTENT])
        if manifest["version"] < FORMAT_VERSION:
            from amiss.storage.migrations import migrated

            plain = migrated(plain, manifest["version"])
        content = from_plain(plain, members[_ARRAYS])
        if not isinstance(content, cls):
            raise MismatchError(f"it holds no {kind}")
        check_part(content, {})
        return content
    except AmissError:
        raise
    except PermissionError as error:
        raise AmissError(f"Cannot read {name}: {error.strerror}. Check its permissions.") from error
    except Exception as error:  # damage can surface as almost any error of zipfile, zlib or json
        if not is_archive(path):
            raise _foreign(name, kind) from error
        cause = f": {error}" * isinstance(error, MismatchError)
        raise AmissError(
            f"The {kind} file {name} is truncated or altered{cause}. Copy it again, or make it anew."
        ) from error


def _foreign(name: str, kind: str) -> AmissError:
    return AmissError(f"{name} is not an amiss {kind} file. Give a file that amiss saved.")


def _check_format(manifest: dict[str, Any], name: str, kind: str) -> None:
    if manifest.get("format") != f"amiss {kind}":
        raise _foreign(name, kind)
    if manifest.get("version", math.inf) > FORMAT_VERSION:
        raise AmissError(f"{name} was saved by a newer amiss, in format {manifest['version']}. Upgrade amiss.")
