"""A faster finder for hdr's own modules, of which a hook imports fifty to a hundred.

Python's general finder lists each folder and tries each kind of module, and its loader allows for each kind
of bytecode: together a sixth of a hook's time. These know the usual case, and leave any other to Python.
"""

from __future__ import annotations

import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec, SourceFileLoader
    from importlib.util import MAGIC_NUMBER
    from types import CodeType, ModuleType
else:
    # The same names, without the import of `importlib` and `warnings`.
    ModuleSpec, SourceFileLoader = type(__spec__), type(__spec__.loader)
    MAGIC_NUMBER = getattr(sys.modules[SourceFileLoader.__module__], "MAGIC_NUMBER", None)


class _ModuleLoader(SourceFileLoader):
    """Raises `OSError` if the file does not exist."""

    def __init__(self, name: str, path: str) -> None:
        super().__init__(name, path)
        self._status = os.stat(path)

    def exec_module(self, module: ModuleType) -> None:
        module.__file__ = self.path
        exec(self._current_bytecode() or self.get_code(self.name) or "", vars(module))

    def _current_bytecode(self) -> CodeType | None:
        """The code in `__pycache__`, if its header (PEP 552) has the source's present time and size."""
        folder, _, name = self.path.rpartition("/")
        try:
            file = os.open(f"{folder}/__pycache__/{name[:-2]}{sys.implementation.cache_tag}.pyc", os.O_RDONLY)
            try:
                content = os.read(file, os.fstat(file).st_size)
            finally:
                os.close(file)
        except OSError:
            return None
        flags, time, size = 0, int(self._status.st_mtime) % 2**32, self._status.st_size
        header = MAGIC_NUMBER + b"".join([number.to_bytes(4, "little") for number in (flags, time, size)])
        return marshal.loads(content[len(header) :]) if content.startswith(header) else None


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
    if type(__spec__.loader).__name__ == "SourceFileLoader" and MAGIC_NUMBER:
        sys.meta_path.insert(0, _ModuleFinder())
