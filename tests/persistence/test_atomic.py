import errno

import pytest

from bayes_prml.errors import InputError
from bayes_prml.persistence.atomic import write_files


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_files_are_written_and_stale_ones_removed(tmp_path):
    out = tmp_path / "new" / "folder"
    write_files({out / "a": b"old", out / "stale": "", out / "theirs": "x"})
    (out / "a").chmod(0o600)
    write_files(
        {
            out / "a": "é",
            out / "b": lambda path: path.write_bytes(b"2"),
            out / "stale": None,
            out / "theirs": None,
        },
        overwrite=True,
    )
    assert contents(out) == {"a": "é".encode(), "b": b"2", "theirs": b"x"}
    assert (out / "a").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("failure", "raised"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), InputError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_failure_leaves_every_previous_file_whole(tmp_path, failure, raised):
    def half(path):
        path.write_text("hal")
        raise failure

    write_files({tmp_path / "model": "old model", tmp_path / "page": "old page", tmp_path / "draws": "old"})
    before = contents(tmp_path)
    with pytest.raises(raised):
        write_files(
            {tmp_path / "draws": None, tmp_path / "model": "new model", tmp_path / "page": half},
            overwrite=True,
        )
    assert contents(tmp_path) == before


def test_an_input_is_never_replaced_under_any_name(tmp_path):
    data = tmp_path / "data.csv"
    data.write_text("precious")
    (tmp_path / "link.csv").symlink_to(data)
    for path in (data, tmp_path / "link.csv", tmp_path / "absent" / ".." / "data.csv"):
        with pytest.raises(InputError, match="an input of this command"):
            write_files({path: "x"}, inputs=[data])
    assert data.read_text() == "precious"


def test_paths_that_cannot_be_files(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="is a folder"):
        write_files({tmp_path: "x"})
    with pytest.raises(InputError, match="is a file, not a folder"):
        write_files({tmp_path / "file" / "below": "x"})
