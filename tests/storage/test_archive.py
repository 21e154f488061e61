import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

import amiss
from amiss.samples import normal_orders
from amiss.storage import archive
from amiss.storage.atomic import replacing


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "model.amiss"
    amiss.fit(normal_orders(200), method="pca").save(path)
    return path


def rewrite(path, member, change, *, sign=False):
    with zipfile.ZipFile(path) as file:
        members = {name: file.read(name) for name in file.namelist()}
    members[member] = change(members[member])
    if sign:
        members["manifest.json"] = json.dumps(
            json.loads(members["manifest.json"]) | {"sha256": archive.digest(members)}
        )
    with zipfile.ZipFile(path, "w") as file:
        for name, content in members.items():
            file.writestr(name, content)


def test_the_same_fit_gives_the_same_bytes(saved, tmp_path):
    amiss.fit(normal_orders(200), method="pca").save(tmp_path / "again.amiss")
    assert (tmp_path / "again.amiss").read_bytes() == saved.read_bytes()


def test_any_truncation_or_flipped_byte_is_refused_or_harmless(saved):
    whole, rng = saved.read_bytes(), np.random.default_rng(0)
    expected = archive.packed(amiss.load(saved))
    for length in rng.integers(50, len(whole) - 1, 20):
        saved.write_bytes(whole[:length])
        with pytest.raises(amiss.AmissError, match="truncated or altered"):
            amiss.load(saved)
    for place in [*rng.integers(len(whole), size=60), *range(len(whole) - 200, len(whole))]:
        saved.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            loaded = amiss.load(saved)
        except amiss.AmissError:
            continue
        assert archive.packed(loaded) == expected


def test_an_edited_file_is_refused(saved):
    rewrite(saved, "content.json", lambda text: text.replace(b"amount", b"profit"))
    with pytest.raises(amiss.AmissError, match="altered"):
        amiss.load(saved)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'"part": "pca"', b'"part": "os.system"'),
        (b'"mean_"', b'"score_block"'),
        (b'"<f8"', b'"|O"'),
        (b'"first_feature": {"array": "<i8"', b'"first_feature": {"array": "<i4"'),
    ],
)
def test_even_with_a_fresh_checksum_only_a_sound_model_is_built(saved, old, new):
    rewrite(saved, "content.json", lambda text: text.replace(old, new), sign=True)
    with pytest.raises(amiss.AmissError, match="altered"):
        amiss.load(saved)


def test_a_newer_file_says_to_upgrade(saved):
    rewrite(saved, "manifest.json", lambda text: json.dumps(json.loads(text) | {"version": 99}))
    with pytest.raises(amiss.AmissError, match="newer amiss"):
        amiss.load(saved)


def test_foreign_files_are_refused_and_a_pickle_is_not_run(tmp_path):
    class Payload:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    np.savez(tmp_path / "arrays.npz", a=np.ones(3))
    for content in (b"", b"a,b\n1,2\n", pickle.dumps(Payload()), (tmp_path / "arrays.npz").read_bytes()):
        (tmp_path / "other.amiss").write_bytes(content)
        with pytest.raises(amiss.AmissError, match="not an amiss model"):
            amiss.load(tmp_path / "other.amiss")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("raised", "seen"), [(KeyboardInterrupt(),) * 2, (OSError(28, "No space left"), amiss.AmissError())]
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(saved, raised, seen):
    before = saved.read_bytes()
    with pytest.raises(type(seen)), replacing(saved) as file:
        file.write(b"half")
        raise raised
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]
