"""The words in which programs report what a sandbox refused, in lower case.

Each call in a sandbox is searched for them, so this module imports nothing.
"""

WRITE = ("read-only file system", "erofs", "operation not permitted", "eperm")
READ = ("permission denied", "eacces", "operation not permitted", "eperm", "no such file", "enoent")
SSH = ("permission denied (publickey", "host key verification failed")
HOST = ("not in allowlist", "blocked by network allowlist", "tunnel failed, response 403")
ALL = (*WRITE, *READ, *SSH, *HOST)


def has_error(output: str, texts: tuple[str, ...] = ALL) -> bool:
    output = output.lower()
    return any(text in output for text in texts)
