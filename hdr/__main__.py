"""The `hdr` executable. A hook and a plain `hdr run` are dispatched before any library for people loads."""

import sys

from hdr.loading import shorten_imports


def main() -> None:
    shorten_imports()
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and "--help" not in arguments:
        from hdr.hook import serve

        serve(arguments[1:])
    elif words := _plain_run(arguments):
        from hdr.cli.running import run_and_exit

        run_and_exit(words)
    else:
        from hdr.cli.main import cli

        cli(prog_name="hdr")


def _plain_run(arguments: list[str]) -> list[str]:
    """The command of an `hdr run` that has no option."""
    if arguments[:2] == ["run", "--"]:
        return arguments[2:]
    return arguments[1:] if arguments[:1] == ["run"] and not "".join(arguments[1:2]).startswith("-") else []


if __name__ == "__main__":
    main()
