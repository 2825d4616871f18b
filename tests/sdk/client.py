"""Makes the calls in calls.json through the official Python SDK, and prints what came back."""

import asyncio
import json
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

CALLS = json.loads(Path(__file__).with_name("calls.json").read_text())


async def main(program, mode):
    progress = []

    async def on_progress(*report):
        progress.append(report)

    async with Client(StdioServerParameters(command=program, args=["mcp"]), mode=mode) as client:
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
