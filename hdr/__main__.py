"""The `hdr` executable. A hook is dispatched before any library for people loads."""

import sys


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and "--help" not in arguments:
        from hdr.hook import serve

        serve(arguments[1:])
    else:
        from hdr.cli.main import cli

        cli(prog_name="hdr")


if __name__ == "__main__":
    main()
