"""What a path's name says about it: temporary, written by a tool, local data, or a dotenv file."""

from __future__ import annotations

import os
from stat import S_IFREG, S_ISCHR

from hdr.util.hints import Iterable
from hdr.util.paths import path_prefixes
from hdr.util.text import matches_word

# On Linux and macOS, both as they are typed and as they resolve. `TMPDIR` can name another.
TEMP_FOLDERS = (
    *("/tmp", "/var/tmp", "/dev/shm", "/var/folders"),
    *("/private/tmp", "/private/var/tmp", "/private/var/folders"),
)

# Installed packages. They can hold most of a project's files, and none of them is anyone's work.
PACKAGE_FOLDERS = ("node_modules", "site-packages", ".venv", ".tox")
# A file in one of these is a tool's copy, so a rule that matches its name is not about it.
TOOL_FOLDERS = (*PACKAGE_FOLDERS, "__pycache__", ".git")
# Other projects' code, whether it is installed or committed.
THIRD_PARTY_FOLDERS = (*PACKAGE_FOLDERS, "vendor", "third_party")
# The search for a project's dotenv files skips these. Each name added here can leave a secret unmasked.
FOLDERS_WITHOUT_DOTENV = (*TOOL_FOLDERS, "vendor", "venv", "target", "build", "dist")

_DOTENV_NAMES = (".env", ".env.*", ".env-*", ".env_*", "*.env", ".envrc.local", ".dev.vars", ".dev.vars.*")
_DOTENV_TEMPLATES = """.env*example* .env*sample* .env*template* *example*.env *sample*.env *template*.env
    *default*.env .env*.tmpl .env*.tpl .env*.dist .env*.default* .env*.schema* .dev.vars*example*
    .dev.vars*sample* .dev.vars*template*""".split()
_DOTENV_EXCEPTIONS = (*_DOTENV_TEMPLATES, ".env*.md", ".env*.py", ".env*.js", ".env*.ts")
# The files for which `is_dotenv` is true, in gitignore syntax. The `secrets` pack protects these.
DOTENV_PATTERNS = (*_DOTENV_NAMES, "!.env*/", "!*.env/", *["!" + name for name in _DOTENV_EXCEPTIONS])

# Only tools write these, whether or not git ignores them.
_CACHES = frozenset(
    """__pycache__ node_modules bower_components .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox
    .nox .eggs .venv .ipynb_checkpoints .pytype .pyre htmlcov .next .nuxt .svelte-kit .astro .turbo
    .parcel-cache .vite .angular .docusaurus .nyc_output .sass-cache .gradle .dart_tool .stack-work
    dist-newstyle .zig-cache zig-cache zig-out CMakeFiles CMakeCache.txt DerivedData .DS_Store Thumbs.db
    .coverage .eslintcache .stylelintcache .import_linter_cache .phpunit.result.cache .pnpm-store __MACOSX
    nohup.out a.out""".split()
)
_CACHE_ENDINGS = (".pyc", ".pyo", ".egg-info", ".tsbuildinfo", ".o", ".class", ".gcda", ".gcno", ".swp")
# These hold build output where git tracks nothing in them.
OUTPUT_FOLDERS = frozenset(("build", "_build", "dist", "target", "coverage"))
# These hold build output if git also ignores them.
_IGNORED_OUTPUT = frozenset(
    """out obj generated __generated__ Pods venv _site .build .output .cache cache caches .tmp tmp temp
    log logs Debug Release storybook-static test-results playwright-report .terraform .serverless .vercel
    .netlify .expo .yarn .bundle cdk.out .nx wheelhouse coverage.xml lcov.info junit.xml
    package-lock.json pnpm-lock.yaml next-env.d.ts _version.py .direnv .devenv .pixi .metals .bloop .cxx
    .terragrunt-cache .pdm-build __pypackages__ jspm_packages elm-stuff .swiftpm .dmypy.json""".split()
)
# These often hold sources, so they count only where the whole folder is ignored.
_IGNORED_WHOLE = frozenset("bin lib es esm cjs pkg gen vendor deps site public debug release".split())
_IGNORED_ENDINGS = tuple(
    """.log .tmp .pid .lock .cache .so .a .dylib .dll .exe .obj .lib .pyd .jar .war .wasm .whl .egg .map
    .min.js .min.css .d.ts .out .test .prof .aux .toc .beam .elc .hi .mo .orig .rej .dSYM _cache -cache
    -shm ~""".split()
)
# Applications keep a database or uploads in these, beside what tools write there.
MIXED_FOLDERS = ("tmp", "temp", "public")
UPLOAD_FOLDERS = ("uploads", "upload", "attachments")
_OUTPUT_BEGINNINGS = ("build-", "build_", "cmake-build-", "bazel-", "dist-", ".coverage.", ".venv", "venv")
_DOCUMENT_ENDINGS = tuple(
    ".md .pdf .docx .xlsx .csv .tsv .parquet .ipynb .sql .sh .jpg .jpeg .png .mp4".split()
)
_MARKERS = ("CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt", "conda-meta")
# Editors keep their settings in these, and rewrite them all the time.
_EDITOR_FOLDERS = frozenset(".idea .vscode .vs .fleet .zed .history .settings xcuserdata".split())
_HAND_WRITTEN_ENDINGS = tuple(
    ".md .txt .org .rst .adoc .toml .yaml .yml .ini .conf .cfg .tfvars .py .sh .rb .sql".split()
)
SQLITE_ENDINGS = (".db", ".sqlite", ".sqlite3")
_DATABASE_LOGS = ("-wal", "-journal")  # SQLite rebuilds its third side file, `-shm`, from these
_EXECUTABLE_HEADERS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_DATA_ENDINGS = tuple(".db .sqlite .sqlite3 .duckdb .tfstate .tfvars .pem .key .p12 .pfx .env".split())
_CREDENTIAL_BEGINNINGS = ("id_", "credentials", "secrets.", ".npmrc", ".netrc", ".pypirc")
_NOT_DATA_ENDINGS = (".example", ".sample", ".template", ".pub", ".py", ".js", ".ts", ".go", ".md")

# While a sandboxed command runs on Linux, an empty file stands at each of these names that does not exist, so
# that the sandbox can keep the command from creating it. A harness adds names in its own hidden folder.
SANDBOX_PLACEHOLDERS = tuple(
    """.bash_profile .bashrc .gitconfig .gitmodules .idea .mcp.json .profile .ripgreprc .vscode .zprofile
    .zshrc""".split()
)


def is_sandbox_placeholder(path: str, status: os.stat_result | None = None) -> bool:
    """Outside the sandbox a placeholder is empty and read-only. Inside, it is a device."""
    folder, _, name = path.rpartition("/")
    is_in_hidden_folder = folder.rpartition("/")[2].startswith(".") and not name.startswith(".")
    if name not in SANDBOX_PLACEHOLDERS and not is_in_hidden_folder:
        return False
    try:
        status = status or os.lstat(path)
    except OSError:
        return False
    return status.st_size == 0 and (status.st_mode == S_IFREG | 0o444 or S_ISCHR(status.st_mode))


def sets_variables(path: str) -> bool:
    """Whether the name is that of any file of environment variables, templates and `.envrc` included."""
    name = path.rpartition("/")[2]
    return name.startswith((".env", ".dev.vars")) or name.endswith(".env")


def is_dotenv(path: str) -> bool:
    """Whether the name is that of a file of `NAME=value` lines with real values."""
    return sets_variables(path) and _is_named(path, _DOTENV_NAMES) and not _is_named(path, _DOTENV_EXCEPTIONS)


def is_dotenv_template(path: str) -> bool:
    return _is_named(path, _DOTENV_TEMPLATES)


def _is_named(path: str, patterns: Iterable[str]) -> bool:
    name = path.rpartition("/")[2]
    return any(matches_word(pattern, name) for pattern in patterns)


def is_cache(path: str) -> bool:
    """Whether a relative path is, or lies in, something that only tools write."""
    return any(part in _CACHES or part.endswith(_CACHE_ENDINGS) for part in path.split("/"))


def is_output(path: str) -> bool:
    """Whether a relative path that git ignores is build output or a cache. A folder ends in `/`."""
    parts = path.rstrip("/").split("/")
    if is_cache(path) or any(part in OUTPUT_FOLDERS for part in parts):
        return True
    if path.endswith("/") and parts[-1] in _IGNORED_WHOLE:
        return True
    if path.lower().endswith(_DOCUMENT_ENDINGS):
        parts.pop()  # `build-plan.pdf` only begins like a build folder
    return not is_local_data(database_files(path)[0]) and any(
        part in _IGNORED_OUTPUT or part.endswith(_IGNORED_ENDINGS) or part.startswith(_OUTPUT_BEGINNINGS)
        for part in parts
    )


def is_local_data(path: str) -> bool:
    """Whether the name is that of settings, keys or a database that exist only on this machine."""
    name = os.path.basename(path)
    is_settings = sets_variables(name) or name.startswith(_CREDENTIAL_BEGINNINGS)
    return name.endswith(_DATA_ENDINGS) or (is_settings and not name.endswith(_NOT_DATA_ENDINGS))


def marked_folder(root: str, path: str) -> str:
    """The first folder of a relative path that holds a marker such as `CACHEDIR.TAG`; empty if none does."""
    folders = path_prefixes(path.rstrip("/"))
    return next((f for f in folders if has_marker(f"{root}/{f}")), "")


def has_marker(folder: str) -> bool:
    return any(os.path.exists(f"{folder}/{marker}") for marker in _MARKERS)


def is_written_by_hand(path: str) -> bool:
    """Whether the name is that of notes, settings or a script, and not of a program's output."""
    name = path.rpartition("/")[2]
    return sets_variables(name) or name.lower().endswith(_HAND_WRITTEN_ENDINGS) or "." not in name


def is_editor_state(path: str, other_folders: Iterable[str] = ()) -> bool:
    return not _EDITOR_FOLDERS.union(other_folders).isdisjoint(path.split("/"))


def database_files(path: str) -> list[str]:
    """The files that belong together if the path is a SQLite database or one of its logs. It comes first."""
    database = path.rpartition("-")[0] if path.endswith(_DATABASE_LOGS) else path
    return [database, *[database + ending for ending in _DATABASE_LOGS]]


def is_program(path: str) -> bool:
    """Whether a file is a compiled executable."""
    try:
        if not os.path.isfile(path) or not os.access(path, os.X_OK):
            return False
        with open(path, "rb") as file:
            return file.read(4) in _EXECUTABLE_HEADERS
    except OSError:
        return False


def is_git_data(path: str) -> bool:
    """Whether a path is a `.git` entry or lies in one, in any letter case."""
    return "/.git/" in f"/{path.lower()}/"


_MANIFEST_ENDINGS = """pyproject.toml pixi.toml Cargo.toml versions.toml Pipfile /setup.py setup.cfg tox.ini
    environment.yml environment.yaml package.json deno.json deno.jsonc go.mod Gemfile .gemspec composer.json
    pom.xml .gradle .gradle.kts .csproj .fsproj .vbproj .props pubspec.yaml mix.exs Package.swift Podfile
    Brewfile Aptfile""".split()


def may_be_manifest(path: str) -> bool:
    """A quick test for the files that `effects/outward/manifests.py` reads."""
    return path.endswith(tuple(_MANIFEST_ENDINGS)) or (
        "requirements" in path and path.endswith((".txt", ".in"))
    )
