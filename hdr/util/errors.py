"""Errors that a person or an agent is meant to read."""


class HdrError(Exception):
    """hdr could not do its job. The message names the cause, and the hint says what to do."""

    exit_status = 2

    def __init__(self, message: str, *, hint: str = "") -> None:
        super().__init__(f"{message}. {hint}" if hint else message)
        self.message, self.hint = message, hint


class Refusal(HdrError):
    """hdr understood the request and will not carry it out."""

    exit_status = 1
