"""A server on the official Python SDK, for mcp-verify to judge. Its argument is the transport."""

import os
import sys

from mcp.server import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("greeter")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def greet(path: str) -> str:
    """Greets whoever is at the path."""
    return f"Hello, {path}"


server.run(sys.argv[1], **({"port": int(os.environ["PORT"])} if "PORT" in os.environ else {}))
