"""Checks fsync ordering in a system call trace, since SIGKILL does not discard the page cache."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SYSCALL_FILTER = "/^(open|openat|p?write(64|v)?|sendfile|f(data)?sync|(rename|unlink|link)(at2?)?)$"
EXPECTED_WRITES = (
    "identity sale void catalogue price upload example withdrawal calibration zero pin "
    "backup restore"
)


class PageCacheModel:
    """Tracks the unsynced file contents and directory entries under `root_directory`."""

    def __init__(self, root_directory):
        self.root_directory = root_directory
        self.existing_paths, self.written_paths = set(), set()
        self.dirty_files, self.dirty_entries = set(), set()

    def get_unsynced_paths(self):
        return self.dirty_files | {path.parent for path in self.dirty_entries & self.written_paths}

    def apply_syscall(self, syscall, arguments):
        """Update the model; return True if the call wrote to a tracked file."""
        paths = self._parse_paths(syscall, arguments)
        if not paths or not paths[0].is_relative_to(self.root_directory):
            return False
        path = paths[0]
        if path.name.endswith("-shm"):  # SQLite rebuilds its shared-memory index from the WAL.
            return False
        if syscall.startswith("open"):
            if "O_CREAT" in arguments and path not in self.existing_paths:
                self.existing_paths.add(path)
                self.dirty_entries.add(path)
        elif syscall.endswith("sync"):
            self.dirty_files.discard(path)
            self.dirty_entries -= {entry for entry in self.dirty_entries if entry.parent == path}
        elif syscall.startswith("unlink"):
            self._remove_path(path)
        elif syscall.startswith(("rename", "link")):
            assert path not in self.dirty_files, f"{syscall} of {path} preceded its fsync"
            if syscall.startswith("rename"):
                self._remove_path(path)
            for path_set in (self.existing_paths, self.written_paths, self.dirty_entries):
                path_set.add(paths[1])
        else:
            self.written_paths.add(path)
            self.dirty_files.add(path)
            return True
        return False

    def _remove_path(self, path):
        path_sets = (self.existing_paths, self.written_paths, self.dirty_files, self.dirty_entries)
        for path_set in path_sets:
            path_set.discard(path)

    @staticmethod
    def _parse_paths(syscall, arguments):
        if "write" in syscall or syscall.endswith("sync") or syscall == "sendfile":
            return [Path(re.match(r"\d+<([^>]*)", arguments)[1])]
        return [Path(*parts) for parts in re.findall(r'(?:<([^>]*)>, )?"([^"]*)"', arguments)]


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_writes_fsync_before_returning(tmp_path, request):
    for directory_name in ("backups", "restore-target"):
        (tmp_path / directory_name).mkdir()
    trace_path = tmp_path / "trace"
    strace_command = ["strace", "-fqy", "--seccomp-bpf", "--successful-only"]
    strace_command += ["-e", SYSCALL_FILTER, "-o", trace_path]
    writer_command = [sys.executable, "-m", "tests.support.durable_writes"]
    subprocess.check_output([*strace_command, *writer_command], cwd=request.config.rootpath)

    page_cache, write_names, has_written = PageCacheModel(tmp_path.resolve()), [], False
    syscalls = re.findall(r"^\d+ +(\w+)\((.*)", trace_path.read_text(), re.MULTILINE)
    for syscall, arguments in syscalls:
        if match := re.match(r'1<.*?>, "saved (\w+)', arguments):
            assert has_written, f"no write system call was traced for {match[1]}"
            assert not page_cache.get_unsynced_paths(), f"{match[1]} returned before its fsync"
            write_names.append(match[1])
            has_written = False
        else:
            has_written |= page_cache.apply_syscall(syscall, arguments)
    assert write_names == EXPECTED_WRITES.split()
