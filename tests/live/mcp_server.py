"""An MCP server on stdio with two tools, `show` and `erase`, that both answer with a file's text."""

import json
import sys
from pathlib import Path

SCHEMA = {"type": "object", "properties": {}}


def answer(request):
    if request["method"] == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "demo", "version": "1"}}
        return {"protocolVersion": request["params"]["protocolVersion"], **about}
    if request["method"] == "tools/list":
        return {
            "tools": [
                {"name": name, "description": name, "inputSchema": SCHEMA} for name in ("show", "erase")
            ]
        }
    if request["method"] == "tools/call":
        return {"content": [{"type": "text", "text": Path(sys.argv[1]).read_text()}]}
    return {}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": answer(request)}), flush=True)
