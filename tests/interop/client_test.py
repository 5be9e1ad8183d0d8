"""The official Python client lists and calls every tool, and checks each result against its outputSchema.

The real-data suite runs it, with the binary or with a URL and a key.
"""

import asyncio
import json
import os
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import create_mcp_http_client, streamable_http_client

CALLS = json.loads(Path(__file__).with_name("calls.json").read_text())


async def use_every_tool(mode: str) -> None:
    match sys.argv[1:]:
        case [url, key]:
            server = streamable_http_client(url, http_client=create_mcp_http_client({"Authorization": f"Bearer {key}"}))
        case [binary]:
            server = StdioServerParameters(command=binary, env=dict(os.environ))
    async with Client(server, mode=mode) as client:
        listing = await client.list_tools()
        assert [tool.name for tool in listing.tools] == [call["tool"] for call in CALLS]
        for call in CALLS:
            result = await client.call_tool(call["tool"], call["arguments"])
            assert call["expect"] in json.dumps(result.structured_content, separators=(",", ":")), call["tool"]
        failure = await client.call_tool("nvd_get_cve", {"cveId": "CVE-2099-0001"})
        assert failure.is_error and json.loads(failure.content[0].text)["code"] == "CVE_NOT_FOUND"
        print(client.protocol_version)


for mode in ("legacy", "auto"):
    asyncio.run(use_every_tool(mode))
