"""A faster finder for hdr's own modules, of which a hook imports fifty to a hundred.

Python's general finder lists each folder and tries each kind of module, a tenth of a hook's time.
This one knows that they are `.py` files. Python still checks, writes and reads their bytecode.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec, SourceFileLoader
    from types import ModuleType
else:
    # The same two classes, without the import of `importlib` and `warnings`.
    ModuleSpec, SourceFileLoader = type(__spec__), type(__spec__.loader)


class _ModuleLoader(SourceFileLoader):
    """Makes fewer system calls than its base class. Raises `OSError` if the file does not exist."""

    def __init__(self, name: str, path: str) -> None:
        super().__init__(name, path)
        self._status = os.stat(path)

    def get_filename(self, name: str | None = None) -> str:
        return self.path

    def path_stats(self, path: str) -> dict[str, float]:
        return {"mtime": self._status.st_mtime, "size": self._status.st_size}

    def get_data(self, path: str) -> bytes:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            return os.read(descriptor, os.fstat(descriptor).st_size)
        finally:
            os.close(descriptor)

    def exec_module(self, module: ModuleType) -> None:
        module.__file__ = self.path
        exec(self.get_code(self.name) or "", vars(module))


class _ModuleFinder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not (path and name.startswith("hdr.")):
            return None
        stem = f"{path[0]}/{name.rpartition('.')[2]}"
        for file, folders in ((f"{stem}.py", None), (f"{stem}/__init__.py", [stem])):
            try:
                spec = ModuleSpec(name, _ModuleLoader(name, file), origin=file)
            except OSError:
                continue
            spec.submodule_search_locations = folders
            return spec
        return None


def install_fast_finder() -> None:
    # Do nothing if hdr was loaded in another way, such as from a zip file.
    if type(__spec__.loader).__name__ == "SourceFileLoader":
        sys.meta_path.insert(0, _ModuleFinder())
