"""The `hdr` executable. `hdr hook` and a plain `hdr run` must start fast, so they do not go through click."""

import sys

from hdr.loading import install_fast_finder


def main() -> None:
    arguments = sys.argv[1:]
    try:
        import fcntl  # noqa: F401
    except ImportError:
        sys.stderr.write("hdr does not run on native Windows. Install it and your coding agent in WSL.\n")
        sys.exit(1 if arguments[:1] == ["hook"] else 2)  # 2 from a hook would keep the agent from stopping
    if sys.getfilesystemencoding() != "utf-8":
        _restart_in_utf8_mode()
    install_fast_finder()
    if arguments[:1] == ["hook"] and "--help" not in arguments:
        from hdr.hook import run_hook

        run_hook(arguments[1:])
    elif words := _command_of_plain_run(arguments):
        from hdr.cli.run import run_and_exit

        run_and_exit(words)
    else:
        _run_cli()


def _restart_in_utf8_mode() -> None:
    """Policies and payloads are UTF-8. In another locale, a name such as `café` would not match its file."""
    import os

    os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])


def _run_cli() -> None:
    import gc

    # Most commands spend their time on imports, which leave little garbage to look for.
    gc.set_threshold(100_000)
    from hdr.cli.main import cli

    try:
        cli(prog_name="hdr")
    finally:
        gc.freeze()  # so that Python does not look again as it exits


def _command_of_plain_run(arguments: list[str]) -> list[str]:
    """The command after `hdr run`. It is empty for other arguments, and if `run` has options."""
    match arguments:
        case ["run", "--", *command]:
            return command
        case ["run", program, *rest] if not program.startswith("-"):
            return [program, *rest]
    return []


if __name__ == "__main__":
    main()
