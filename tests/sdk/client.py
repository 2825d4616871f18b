"""Makes the calls in calls.json through the official Python SDK, and prints what came back."""

import asyncio
import json
import os
import sys
from pathlib import Path

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

CALLS = json.loads(Path(__file__).with_name("calls.json").read_text())


def transport(server):
    """`server` is a program, or unix:PATH with its token in $TOKEN."""
    if not server.startswith("unix:"):
        return StdioServerParameters(command=server, args=["mcp"])
    socket = httpx2.AsyncHTTPTransport(uds=server.removeprefix("unix:"))
    headers = {"Authorization": f"Bearer {os.environ['TOKEN']}"}
    http = httpx2.AsyncClient(transport=socket, headers=headers, timeout=None)
    return streamable_http_client("http://localhost/mcp", http_client=http)


async def main(server, mode):
    progress = []

    async def on_progress(*report):
        progress.append(report)

    async with Client(transport(server), mode=mode) as client:
        tools = (await client.list_tools()).tools
        results = [await client.call_tool(*call, progress_callback=on_progress) for call in CALLS]
        report = {
            "version": client.protocol_version,
            "tools": [tool.name for tool in tools],
            "texts": [result.content[0].text for result in results],
            "images": [block.mime_type for result in results for block in result.content[1:]],
            "errors": [result.is_error for result in results],
            "progress": bool(progress),
        }
    print(json.dumps(report))


asyncio.run(main(*sys.argv[1:]))
