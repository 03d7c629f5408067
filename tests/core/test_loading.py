import marshal
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import hdr

PROBE = """
from hdr.loading import install_fast_finder
install_fast_finder()
import hdr.sample.value as found
print(found.VALUE, found.__file__, found.__package__, type(found.__spec__.loader).__module__)
"""


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "hdr"
    (folder / "sample").mkdir(parents=True)
    for name in ("__init__.py", "loading.py"):
        shutil.copy(Path(hdr.__file__).with_name(name), folder)
    (folder / "sample/__init__.py").touch()
    (folder / "sample/value.py").write_text("VALUE = 1\n")
    return folder


def probe(path):
    command = [sys.executable, "-S", "-P", "-c", PROBE]
    return subprocess.run(command, env={"PYTHONPATH": str(path)}, capture_output=True, text=True)


def test_bytecode_is_kept_and_never_outlives_its_source(package):
    source = package / "sample/value.py"
    assert probe(package.parent).stdout == f"1 {source} hdr.sample hdr.loading\n"
    assert list(package.glob("sample/__pycache__/value.*.pyc"))
    source.write_text("VALUE = 2\n")
    os.utime(source, (1, 1))
    assert probe(package.parent).stdout.startswith("2 ")


def test_current_bytecode_is_used_and_that_of_another_python_is_not(package):
    probe(package.parent)
    (cached,) = package.glob("sample/__pycache__/value.*.pyc")
    header, other = cached.read_bytes()[:16], marshal.dumps(compile("VALUE = 7", "value.py", "exec"))
    cached.write_bytes(header + other)
    assert probe(package.parent).stdout.startswith("7 ")
    cached.write_bytes(b"\0" + header[1:] + other)
    assert probe(package.parent).stdout.startswith("1 ")


def test_a_missing_module_is_reported_as_usual(package):
    (package / "sample/value.py").unlink()
    assert "ModuleNotFoundError: No module named 'hdr.sample.value'" in probe(package.parent).stderr


def test_a_zip_file_keeps_its_own_loader(package):
    archive = shutil.make_archive(package.parent / "app", "zip", package.parent, "hdr")
    assert probe(archive).stdout.split()[::3] == ["1", "zipimport"]
