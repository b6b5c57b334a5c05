"""Write files so that a failure or an interrupt leaves the previous ones whole."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from bayes_prml.errors import InputError, PathLike, advised
from bayes_prml.persistence.ownership import is_ours

Content = bytes | str | Callable[[Path], object]


def check_outputs(
    paths: Iterable[PathLike], *, inputs: Iterable[PathLike] = (), overwrite: bool = False
) -> None:
    """Refuse, before any long work, outputs that cannot be written or would replace an input or someone's file."""
    sources = [source for source in inputs if os.path.exists(source)]
    for path in paths:
        real = Path(os.path.realpath(path))
        if os.path.isdir(real):
            raise InputError(f"Cannot write {path}: it is a folder. Give the name of a file.")
        if os.path.exists(path) and not os.path.isfile(path):
            raise InputError(f"Cannot write {path}: it is a device or a pipe. Give the name of a file.")
        if os.path.exists(real) and any(real.samefile(source) for source in sources):
            raise InputError(f"Cannot write {path}: it is an input of this command. Choose another name.")
        if os.path.exists(real) and not (overwrite or is_ours(real)):
            cause = f"Cannot write {path}: a file of that name exists, and bayes-prml did not write it."
            remedy = "Choose another name, or pass {} to replace it."
            raise advised(
                InputError, cause, python=remedy.format("overwrite=True"), shell=remedy.format("--force")
            )
        folder = next(parent for parent in real.parents if os.path.exists(parent))
        if not folder.is_dir():
            raise InputError(f"Cannot write {path}: {folder} is a file, not a folder.")
        if not os.access(folder, os.W_OK | os.X_OK):
            raise InputError(f"Cannot write {path}: no permission to write in {folder}.")


def write_files(
    files: Mapping[Path, Content | None], *, inputs: Iterable[PathLike] = (), overwrite: bool = False
) -> None:
    """Write several files, replacing none until all are complete on the disk.

    Parameters
    ----------
    files : mapping
        For each path its bytes, its text (written as UTF-8), or a function that writes to the
        temporary path it is given. Missing folders are made. None removes a file that the others
        make stale, once they are in place, if this program wrote it.
    inputs : iterable of paths
        Files that must not be replaced.
    overwrite : bool
        Replace files that this program did not write, too.
    """
    check_outputs((path for path in files if files[path] is not None), inputs=inputs, overwrite=overwrite)
    drafts: dict[Path, Path] = {}
    new_folders: list[Path] = []
    try:
        for path, content in files.items():
            if content is None:
                continue
            # Beside the real file, since a rename is atomic only within one file system.
            final = Path(os.path.realpath(path))
            new_folders[:0] = [folder for folder in final.parents if not folder.exists()]
            final.parent.mkdir(parents=True, exist_ok=True)
            drafts[final] = final.with_name(f".{secrets.token_hex(8)}.partial{final.suffix}")
            _write(drafts[final], content)
            if final.exists():
                shutil.copymode(final, drafts[final])
        for path, draft in drafts.items():
            draft.replace(path)
        for path in (
            path for path, content in files.items() if content is None and path.is_file() and is_ours(path)
        ):
            path.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        for draft in filter(os.path.exists, drafts.values()):
            draft.unlink()
        for folder in new_folders:
            with suppress(OSError):  # It is empty only after a failure.
                folder.rmdir()


def _write(draft: Path, content: Content) -> None:
    if callable(content):
        content(draft)
    else:
        draft.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
    with draft.open("rb+") as written:
        os.fsync(written.fileno())
