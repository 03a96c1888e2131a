"""Files are written whole or not at all, and a failure names the file."""

import errno
import os
import stat

import pytest
from sklearn.linear_model import Ridge

import nestfold as nf
from nestfold.drawing.rendering import Drawing
from nestfold.store.files import write_whole
from tests.stage import WINDOWS, X, Y, snapshot

on_posix = pytest.mark.skipif(WINDOWS, reason="needs POSIX links, modes and limits")


@pytest.fixture
def pair(tmp_path):
    """New content for a file that exists, and for one that does not."""
    (tmp_path / "old.svg").write_bytes(b"old")
    return {tmp_path / "old.svg": b"new", tmp_path / "new.csv": b"1,2\n" * 100}


def refusing(error):
    def refuse(*arguments, **options):
        raise error

    return refuse


@on_posix
def test_a_file_that_does_not_fit_leaves_all_as_they_were(tmp_path, pair):
    import resource

    before, limits = snapshot(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(nf.NestfoldError, match=r"new\.csv: File too large\.\nRaise the limit"):
            write_whole(pair)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("call", "number", "remedy"),
    [
        ("os.fsync", errno.ENOSPC, "Make room"),
        ("pathlib.Path.open", errno.EROFS, "Use a disk"),
        ("os.open", errno.EACCES, "Allow .* Excel"),  # as Windows refuses a file that is open
        ("pathlib.Path.replace", errno.EACCES, "Allow .* Excel"),
    ],
)
def test_a_refusal_names_the_file_and_its_own_remedy(tmp_path, pair, call, number, remedy):
    before = snapshot(tmp_path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(call, refusing(OSError(number, "No")))
        with pytest.raises(nf.NestfoldError, match=rf"old\.svg: No\.\n{remedy}") as caught:
            write_whole(pair)
    assert isinstance(caught.value, OSError)
    assert snapshot(tmp_path) == before


def test_ctrl_c_leaves_nothing(tmp_path, pair, monkeypatch):
    before = snapshot(tmp_path)
    monkeypatch.setattr(os, "fsync", refusing(KeyboardInterrupt()))
    with pytest.raises(KeyboardInterrupt):
        write_whole(pair)
    assert snapshot(tmp_path) == before


def test_what_stands_in_the_way_is_named_and_missing_folders_are_made(tmp_path, pair):
    (tmp_path / "new.csv").mkdir()
    with pytest.raises(nf.NestfoldError, match=r"new\.csv: .*\nMove away the folder"):
        write_whole(pair)
    with pytest.raises(nf.NestfoldError, match=r"below\.csv: .*\nMove away the file"):
        write_whole({tmp_path / "old.svg" / "below.csv": b""})
    longest = tmp_path / "a" / "b" / ("n" * (50 if WINDOWS else 255))
    write_whole({longest: b"deep"})
    assert snapshot(tmp_path) == {tmp_path / "old.svg": b"old", longest: b"deep"}


def test_a_figure_is_not_parted_from_its_table(tmp_path, monkeypatch):
    monkeypatch.setattr(Drawing, "_rendered", lambda *_: (b"<svg/>", True))  # drawing is slow
    result = nf.evaluate(Ridge(), X, Y, outer=2)
    (tmp_path / "folds.csv").mkdir()
    with pytest.raises(nf.NestfoldError, match=r"Could not write .*folds\.csv"):
        nf.figures(result)["outer_folds"].save(tmp_path / "folds.svg")
    assert snapshot(tmp_path) == {}


@on_posix
def test_a_link_stays_a_link_and_a_private_file_private(tmp_path):
    link, private = tmp_path / "link", tmp_path / "private"
    link.symlink_to(private)
    write_whole({link: b"first"})
    private.chmod(0o600)
    write_whole({link: b"second"})
    assert (link.is_symlink(), private.read_bytes()) == (True, b"second")
    assert stat.S_IMODE(private.stat().st_mode) == 0o600


@on_posix
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_whole({pipe: b"through"})
        assert reader.read() == b"through"
    assert pipe.is_fifo()
