"""Which files a tool can make again, judged by their names."""

from __future__ import annotations

import os

from hdr.util.paths import path_prefixes

# Nobody keeps work in these, ignored or not.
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
# These do where the project also ignores them.
_IGNORED_OUTPUT = frozenset(
    """out obj generated __generated__ Pods venv _site .build .output .cache cache caches .tmp tmp temp
    log logs Debug Release storybook-static test-results playwright-report .terraform .serverless .vercel
    .netlify .expo .yarn .bundle cdk.out .nx wheelhouse coverage.xml lcov.info junit.xml
    package-lock.json pnpm-lock.yaml next-env.d.ts _version.py""".split()
)
# These often hold sources, so they count only where the whole folder is ignored.
_IGNORED_WHOLE = frozenset("bin lib es esm cjs pkg gen vendor deps site public debug release".split())
_IGNORED_ENDINGS = tuple(
    """.log .tmp .pid .lock .cache .so .a .dylib .dll .exe .obj .lib .pyd .jar .war .wasm .whl .egg .map
    .min.js .min.css .d.ts .out .test .prof .aux .toc .beam .elc .hi .mo .orig .rej .dSYM _cache -cache
    ~""".split()
)
_OUTPUT_BEGINNINGS = ("build-", "build_", "cmake-build-", "bazel-", "dist-", ".coverage.", ".venv", "venv")
_MARKERS = ("CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt")
_EXECUTABLES = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_DATA_ENDINGS = (
    ".db",
    ".sqlite",
    ".sqlite3",
    ".duckdb",
    ".tfstate",
    ".tfvars",
    ".pem",
    ".key",
    ".p12",
    ".pfx",
)


def is_cache(path: str) -> bool:
    """Whether a relative path is, or lies in, something that only tools write."""
    return any(part in _CACHES or part.endswith(_CACHE_ENDINGS) for part in path.split("/"))


def is_output(path: str) -> bool:
    """The same for a path that git ignores, where more names can be trusted. A folder ends in `/`."""
    parts = path.rstrip("/").split("/")
    if is_cache(path) or any(part in OUTPUT_FOLDERS for part in parts):
        return True
    if path.endswith("/") and parts[-1] in _IGNORED_WHOLE:
        return True
    return not is_local_data(path) and any(
        part in _IGNORED_OUTPUT or part.endswith(_IGNORED_ENDINGS) or part.startswith(_OUTPUT_BEGINNINGS)
        for part in parts
    )


def is_local_data(path: str) -> bool:
    """Whether the name is that of settings, keys or a database that exist only on this machine."""
    name = os.path.basename(path)
    return (
        name.startswith(
            (".env", "id_", "credentials", "secrets.", ".dev.vars", ".npmrc", ".netrc", ".pypirc")
        )
        and not name.endswith((".example", ".sample", ".template", ".pub", ".py", ".js", ".ts", ".go", ".md"))
    ) or name.endswith((".env", *_DATA_ENDINGS))


def marked_folder(root: str, path: str) -> str:
    """The folder on the way to a relative path that a tool has marked as its own, if there is one."""
    folders = path_prefixes(path.rstrip("/"))
    return next((f for f in folders if any(os.path.exists(f"{root}/{f}/{mark}") for mark in _MARKERS)), "")


def is_program(path: str) -> bool:
    """Whether a file is a compiled executable."""
    try:
        if not os.path.isfile(path) or not os.access(path, os.X_OK):
            return False
        with open(path, "rb") as file:
            return file.read(4) in _EXECUTABLES
    except OSError:
        return False
