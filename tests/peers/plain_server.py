"""An MCP server in plain JSON-RPC. `old` dies at a method that it does not know; `new` has no handshake."""

import json
import sys

EITHER = {"type": "object", "anyOf": [{"properties": {"a": {}}}, {"properties": {"b": {}}}]}
ABOUT = {"capabilities": {"tools": {}}, "serverInfo": {"name": "plain", "version": "1"}}
MODERN = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
REFUSAL = {"code": -32022, "message": "Unsupported version", "data": {"supported": ["2026-07-28"], "requested": ""}}
LISTED = {"tools": [{"name": "find", "inputSchema": EITHER}]}
ANSWERS = {
    "old": {"initialize": {"result": ABOUT | {"protocolVersion": "2024-11-05"}}, "tools/list": {"result": LISTED}},
    "new": {
        "initialize": {"error": REFUSAL},
        "server/discover": {"result": ABOUT | MODERN | {"supportedVersions": ["2026-07-28"]}},
        "tools/list": {"result": LISTED | MODERN},
    },
}[sys.argv[1]]

for request in map(json.loads, sys.stdin):
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **ANSWERS[request["method"]]}), flush=True)
