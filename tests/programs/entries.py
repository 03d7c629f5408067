"""The files of the built-in catalogue, as they are written."""

import tomllib
from pathlib import Path

from hdr.programs.catalogue import built_in_files

DOCUMENTS = [tomllib.loads(Path(path).read_text("utf-8")) for path in built_in_files()]
ENTRIES = [entry for document in DOCUMENTS for entry in document.get("program", [])]
