"""Stands in for the plugin commands of Claude Code 2.1, Codex 0.177 or Gemini CLI 0.72, by the name it is run under.

It answers on the streams and with the exit codes that they do, and keeps what it is given in ~/NAME.json.
"""

import json
import os
import sys

NAME = os.path.basename(sys.argv[0])
FILE = os.path.expanduser(f"~/{NAME}.json")
MANIFESTS = {
    "claude": ".claude-plugin/plugin.json",
    "codex": ".codex-plugin/plugin.json",
    "gemini": "gemini-extension.json",
}


def load(path):
    with open(path) as file:
        return json.load(file)


def install(kept):
    kept["plugin"] = load(f"{kept['source']}/{MANIFESTS[NAME]}")
    kept["skill"] = os.path.exists(f"{kept['source']}/skills/pairtty/SKILL.md")


def answer(kept):
    source = kept.get("source")
    is_lost = source and source.endswith("agent-plugin") and not os.path.exists(source)
    match [NAME, *sys.argv[1:]]:
        case ["claude", "plugin", "marketplace", "list", "--json"]:
            print(json.dumps([{"name": "pairtty", "path": source}] if source else [], indent=2))
        case ["codex", "plugin", "marketplace", "list", "--json"]:
            if is_lost:
                sys.exit(f"Error: failed to load marketplace(s):\n- `pairtty` at {source}: no supported manifest")
            print("WARNING: proceeding, even though we could not create PATH aliases", file=sys.stderr)
            print(json.dumps({"marketplaces": [{"name": "pairtty", "root": source}] if source else []}, indent=2))
        case ["gemini", "extensions", "list", "--output-format", "json"] if is_lost:
            print(f"Warning: Skipping extension in {source}: Configuration file not found\n[]", file=sys.stderr)
        case ["gemini", "extensions", "list", "--output-format", "json"]:
            listed = [{"name": "pairtty", "installMetadata": {"source": source}}] if source else []
            print(json.dumps(listed, indent=2), file=sys.stderr)
        case ["claude" | "codex", "mcp", "get", "pairtty"]:
            if "server" not in kept:
                sys.exit('No MCP server named "pairtty"')
            print("pairtty:" if NAME == "claude" else "pairtty")
        case ["gemini", "mcp", "list"]:
            print(f"o pairtty: {kept['server']}" if "server" in kept else "No MCP servers configured.", file=sys.stderr)
        case _ if kept.get("broken"):
            sys.exit("Invalid JSON syntax in settings file")
        case ["claude" | "codex", "plugin", "marketplace", "add", folder]:
            assert load(f"{folder}/.claude-plugin/marketplace.json")["plugins"][0]["source"] == "./"
            kept["source"] = folder
        case ["claude", "plugin", "install", "pairtty@pairtty"] | ["codex", "plugin", "add", "pairtty@pairtty"]:
            install(kept)
        case ["gemini", "extensions", "link", folder, "--consent"] if not source:
            kept.update(source=folder, trusted=os.getcwd())
            install(kept)
        case ["codex", "plugin", "remove", "pairtty@pairtty"]:
            del kept["plugin"], kept["skill"]
        case ["codex", "plugin", "marketplace", "remove", "pairtty"]:
            del kept["source"]
        case ["claude", "plugin", "marketplace", "remove", "pairtty"] | [
            "gemini",
            "extensions",
            "uninstall",
            "pairtty",
        ]:
            del kept["source"], kept["plugin"], kept["skill"]
        case words:
            sys.exit(f"unknown command: {words}")


state = load(FILE) if os.path.exists(FILE) else {}
answer(state)
with open(FILE, "w") as stored:
    json.dump(state, stored)
