"""Decision records for tests."""

import json

STRICT = {
    "kind": "json_equals",
    "path": "tsconfig.json",
    "pointer": "/compilerOptions/strict",
    "expected": True,
}
TSCONFIG = '{\n  // See http://x\n  "compilerOptions": {"strict": true, "paths": ["a/*", "b//c",],},\n}\n'
RETIRED = {"status": "retired", "rationale": "We moved on."}
FILE = ".hdr/decisions/HDR-007.json"


def entry(check=STRICT, **fields):
    return {
        "title": "Strict TypeScript",
        "rationale": "Null bugs cost us a release.",
        "check": check,
        **fields,
    }


def record(*history, id="HDR-007"):
    return json.dumps({"schema_version": 2, "id": id, "history": list(history or [entry()])}, indent=2)


def old_record(check=STRICT, id="HDR-007", **fields):
    return json.dumps({"schema_version": 1, "id": id, **entry(check, **fields)}, indent=2)
