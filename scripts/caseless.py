"""Mounts DISK at MOUNT so that names keep their letter case and accents, and match without them, as on APFS."""

import os
import sys
import unicodedata
from collections.abc import Callable
from typing import Any

import mfusepy

DISK, MOUNT = sys.argv[1:]


def folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()


def on_disk(path: str) -> str:
    """The entry that a path leads to, or where a new one would be."""
    if os.path.lexists(DISK + path):
        return DISK + path
    parent, name = os.path.split(path)
    folder = on_disk(parent)
    alike = (entry for entry in os.listdir(folder) if folded(entry) == folded(name))
    return os.path.join(folder, next(alike, name))


def by_path(call: Callable[..., Any]) -> Callable[..., Any]:
    return lambda _self, path, *rest: call(on_disk(path), *rest) or 0


class Caseless(mfusepy.Operations):
    use_ns = True
    chmod = by_path(os.chmod)
    chown = by_path(os.lchown)
    mkdir = by_path(os.mkdir)
    readlink = by_path(os.readlink)
    rmdir = by_path(os.rmdir)
    unlink = by_path(os.unlink)
    open = by_path(os.open)

    def getattr(self, path: str, handle: int | None = None) -> dict[str, int]:
        found = os.fstat(handle) if handle else os.lstat(on_disk(path))
        plain = {key: getattr(found, key) for key in ["st_mode", "st_ino", "st_nlink", "st_uid", "st_gid", "st_size"]}
        return plain | {key: getattr(found, f"{key}_ns") for key in ["st_atime", "st_mtime", "st_ctime"]}

    def readdir(self, path: str, _handle: int) -> list[tuple[str, dict[str, int], int]]:
        # An entry without a number would be taken for a deleted one.
        return [(entry.name, {"st_ino": entry.inode()}, 0) for entry in os.scandir(on_disk(path))]

    def create(self, path: str, mode: int, _flags: int = 0) -> int:
        return os.open(on_disk(path), os.O_RDWR | os.O_CREAT, mode)

    def read(self, _path: str, size: int, offset: int, handle: int) -> bytes:
        return os.pread(handle, size, offset)

    def write(self, _path: str, data: bytes, offset: int, handle: int) -> int:
        return os.pwrite(handle, data, offset)

    def truncate(self, path: str, length: int, _handle: int | None = None) -> int:
        os.truncate(on_disk(path), length)
        return 0

    def release(self, _path: str, handle: int) -> int:
        os.close(handle)
        return 0

    def symlink(self, path: str, target: str) -> int:
        os.symlink(target, on_disk(path))
        return 0

    def utimens(self, path: str, times: tuple[int, int]) -> int:
        os.utime(on_disk(path), ns=times, follow_symlinks=False)
        return 0

    def rename(self, old: str, new: str) -> int:
        source, target = on_disk(old), on_disk(new)
        # Another spelling of the same entry is a new name for it.
        if source == target:
            target = os.path.join(os.path.dirname(target), os.path.basename(new))
        os.rename(source, target)
        return 0


# The kernel would remember each spelling as an entry of its own.
mfusepy.FUSE(Caseless(), MOUNT, nothreads=True, use_ino=True, entry_timeout=0, attr_timeout=0)
