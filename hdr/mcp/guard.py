"""Decides on each line between a client and its server. Without an objection, a line is not changed."""

import itertools
from dataclasses import dataclass

from hdr.mcp import messages
from hdr.mcp.hook_client import HookClient, tell_person
from hdr.mcp.messages import CALL_METHOD, key_of, line_of, messages_in
from hdr.mcp.result_text import ResultText
from hdr.util.jsontext import Json, JsonObject, object_at, text_at, value_at

# A server may answer a call with the id of a task, whose result the client then fetches with one of these.
_TASK_METHODS = ("tasks/result", "tasks/get")


@dataclass(frozen=True)
class ToolCall:
    id: str  # hdr's own, since a client may use its ids again
    server: str
    tool: str
    arguments: JsonObject


class Guard:
    """One thread calls `from_client`, and another `from_server`."""

    def __init__(self, hook: HookClient, *, name: str | None, default_name: str) -> None:
        self._hook, self._name, self._default_name = hook, name, default_name
        self._numbers = itertools.count(1)
        self._calls: dict[str, list[ToolCall]] = {}  # by the key of the request that awaits the result
        self._tasks: dict[str, ToolCall] = {}
        self._unanswered: set[str] = set()  # the keys of all requests that the client waits for
        self._abandoned: list[str] = []  # the calls for which no result may come

    @property
    def is_waiting(self) -> bool:
        return bool(self._unanswered)

    def from_client(self, line: bytes) -> tuple[bytes, bytes]:
        """What goes on to the server, and what hdr answers itself. Either may be empty."""
        try:
            document = messages.parse_strictly(line)
        except ValueError as error:
            if not messages.may_hold_call(line):
                return line, b""
            text = f"hdr did not pass on a message that may be a tool call, since it cannot read it: {error}"
            tell_person(text)
            return b"", line_of(messages.parse_error(line, text))
        passed, refusals = [], []
        for message in messages_in(document):
            if not (reason := self._objection_to(message)):
                self._note_passed(message)
                passed.append(message)
            elif "id" in message:
                refusals.append(messages.tool_error(message["id"], reason))
        if len(passed) == len(messages_in(document)):
            return line, b""
        answer = line_of(refusals if isinstance(document, list) else refusals[0]) if refusals else b""
        return line_of(passed) if passed else b"", answer

    def _objection_to(self, message: JsonObject) -> str:
        if message.get("method") != CALL_METHOD:
            return ""
        tool, arguments = value_at(message, "params", "name"), value_at(message, "params", "arguments")
        if not (tool and isinstance(tool, str) and isinstance(arguments, dict | None)):
            return "hdr cannot judge this call: it needs a `name`, and `arguments` that are an object."
        if self._abandoned:
            self._hook.send("batch_end", ended_calls=self._abandoned)
            self._abandoned = []
        call = ToolCall(
            f"call-{next(self._numbers)}", self._name or self._default_name, tool, arguments or {}
        )
        reply = self._hook.send("before", **vars(call))
        if reply.decision != "pass":
            return reply.reason or "hdr refuses this call."
        if "id" in message:
            self._calls.setdefault(key_of(message["id"]), []).append(call)
        else:
            self._abandoned.append(call.id)
        return ""

    def _note_passed(self, message: JsonObject) -> None:
        method, parameters = message.get("method"), object_at(message, "params")
        if method == "notifications/cancelled":
            # The call stays known, so that a result which comes anyway is masked.
            key = key_of(parameters.get("requestId"))
            self._unanswered.discard(key)
            self._abandoned += [call.id for call in self._calls.get(key, ())]
        elif method and "id" in message:
            key = key_of(message["id"])
            self._unanswered.add(key)
            if method in _TASK_METHODS and (call := self._tasks.get(text_at(parameters, "taskId"))):
                self._calls.setdefault(key, []).append(call)

    def from_server(self, line: bytes) -> bytes:
        document = messages.parse_leniently(line)
        changes = [self._treat_response(each) for each in messages_in(document) if _is_response(each)]
        return line_of(document) if any(changes) else line

    def _treat_response(self, response: JsonObject) -> bool:
        """Returns whether it changed the response."""
        key, result = key_of(response["id"]), object_at(response, "result")
        self._name = self._name or _server_name_in(result)
        try:
            if not (calls := self._calls.get(key)):
                return False
            call = calls.pop(0)
            if not calls:
                del self._calls[key]
            if task := text_at(object_at(result, "task") or result, "taskId"):
                self._tasks[task] = call
                if "result" not in result and "error" not in result:
                    return False
            return self._treat_result(call, response)
        finally:
            self._unanswered.discard(key)

    def _treat_result(self, call: ToolCall, response: JsonObject) -> bool:
        strings, result = ResultText(response), object_at(response, "result")
        failed = "error" in response or result.get("isError") is True
        reply = self._hook.send("after", **vars(call), output=strings.text, failed=failed)
        try:
            if reply.decision != "pass":
                raise ValueError(reply.reason)
            if reply.output is not None:
                strings.replace(reply.output)
        except ValueError as error:
            text = (
                f"The call ran, but hdr withholds its result, which it could not search for secrets: {error}"
            )
            response.pop("error", None)
            response |= messages.tool_error(response["id"], text)
            return True
        if reply.context and isinstance(result.get("content"), list):
            result["content"].append(messages.text_block(reply.context))
        elif reply.context and (failure := object_at(response, "error")):
            failure["message"] = f"{text_at(failure, 'message')}\n{reply.context}"
        return reply.output is not None or bool(reply.context)


def _is_response(message: Json) -> bool:
    return isinstance(message, dict) and "id" in message and ("result" in message or "error" in message)


def _server_name_in(result: JsonObject) -> str:
    """A slash would end the server's part of `mcp:SERVER/TOOL`."""
    return text_at(object_at(result, "serverInfo"), "name").replace("/", "-")
