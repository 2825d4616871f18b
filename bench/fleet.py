"""One command across many ssh sessions, beside ClusterShell, and what a machine at the other end of ssh costs."""

import shlex
import socket
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from .client import Client
from .processes import field
from .report import Report, spread
from .sessions import PAUSE_S, timed_ms
from .world import PAIRTTY, World, new_world

COUNTS = (10, 100)
ROUNDS = 11
CALLS = 201
MACHINES = 20

# sshd refuses more logins than its MaxStartups at a time.
AT_ONCE = 200


def start_sshd(world: World) -> str:
    """On loopback, under any name. Gives the client's config, in which connections are shared."""
    home = world.home
    for key in ("host_key", "user_key"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", home / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (home / "known_hosts").write_text("lab " + (home / "host_key.pub").read_text())
    (home / ".bash_profile").write_text("PS1='me@box:~$ '\n")
    (home / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {home}/host_key\nAuthorizedKeysFile {home}/user_key.pub\n"
        f"PidFile none\nStrictModes no\nUsePAM no\nPrintMotd no\nMaxStartups {AT_ONCE}\nSetEnv HOME={home}\n"
        "Subsystem sftp internal-sftp\n"
    )
    (home / "ssh_config").write_text(
        f"HostName 127.0.0.1\nPort {port}\nHostKeyAlias lab\nUserKnownHostsFile {home}/known_hosts\n"
        f"IdentityFile {home}/user_key\nIdentitiesOnly yes\nIdentityAgent none\nKexAlgorithms curve25519-sha256\n"
        f"Host web*\nControlMaster auto\nControlPath {home}/%n.ssh\nControlPersist 600\n"
    )
    Path("/run/sshd").mkdir(exist_ok=True)
    world.children.append(
        subprocess.Popen(["/usr/sbin/sshd", "-D", "-f", f"{home}/sshd_config"], env=world.environment)
    )
    while subprocess.run(["ssh", "-q", "-F", home / "ssh_config", "a", "true"], check=False).returncode:
        time.sleep(PAUSE_S)
    return f"{home}/ssh_config"


def in_turn(ways: Mapping[str, Callable[[], object]], rounds: int, pause_s: float) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(rounds + 1):
        for name, way in ways.items():
            time.sleep(pause_s)
            times[name].append(timed_ms(way))
    return {name: runs[1:] for name, runs in times.items()}


def across(world: World, config: str, count: int) -> dict[str, list[float]]:
    client = Client(world, [PAIRTTY, "mcp", "--max-spawned", str(count)])
    names = {"name": f"web{{1..{count}}}", "command": f"ssh -F {config} {{name}}"}
    assert "[ok; " in client.call("spawn", **names, wait_for=r"\$ $", timeout_ms=100_000)

    def ours() -> None:
        result = client.call("run", session="web*", command="echo hi")
        assert result.endswith(f"]\nhi\n[ok; {count} sessions; {count} exit 0]"), result

    def clush() -> None:
        words = ["/usr/bin/clush", "-b", "-S", "-o", f"-F {config}", "-w", f"web[1-{count}]", "echo hi"]
        done = subprocess.run(words, env=world.environment, stdin=subprocess.DEVNULL, capture_output=True, check=True)
        assert done.stdout.endswith(b"\nhi\n") and f"({count})".encode() in done.stdout

    return in_turn({"pairtty": ours, "clush": clush}, ROUNDS, PAUSE_S)


def fan_out(report: Report) -> None:
    results = {}
    for count in COUNTS:
        with new_world() as world:
            results[count] = across(world, start_sshd(world), count)
    rows = [
        (str(count), spread(times["pairtty"], "ms", 1), spread(times["clush"], "ms", 1))
        for count, times in results.items()
    ]
    report.table("`echo hi` across ssh sessions", ["sessions", "`run`", "`clush -b`"], rows)
    for count, times in results.items():
        ratio = statistics.median(times["pairtty"]) / statistics.median(times["clush"])
        report.bar(f"{count} take at most half of clush's time ({ratio:.2f})", ratio <= 0.5)


def private_mib(pids: list[int]) -> float:
    return sum(field(Path(f"/proc/{pid}/smaps_rollup"), "Private_Dirty") for pid in pids) / 1024


def remote(report: Report) -> None:
    with new_world() as world:
        hosts = ",".join(f"m{number}" for number in range(MACHINES))
        flags = ["--remote", hosts, "--ssh-command", f"ssh -F {start_sshd(world)}"]
        client = Client(world, [PAIRTTY, "mcp", *flags, "--remote-program", shlex.quote(PAIRTTY)])
        client.call("spawn", name="s", wait_for=r"\$ $")
        server = [client.process.pid]
        before = private_mib(server)
        while "remote_note" in client.call("list_sessions"):
            pass
        ssh, relays = [], []
        for pid in world.processes():
            words = Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0")
            ssh += [pid] * (words[0] == b"ssh")
            relays += [pid] * (words[1:2] == [b"relay"])
        assert len(ssh) == len(relays) == MACHINES
        costs = [private_mib(server) - before, private_mib(ssh), private_mib(relays)]

        def run(session: str) -> Callable[[], object]:
            return lambda: client.call("run", session=session, command="echo hi")

        times = in_turn({"here": run("s"), "over ssh on loopback": run("m0/s")}, CALLS, PAUSE_S / 10)
    report.table(
        "`run` on another machine",
        ["the session is", "time"],
        [(n, spread(runs, "ms", 1)) for n, runs in times.items()],
    )
    here, there = map(statistics.median, times.values())
    report.bar(f"it takes at most 2 ms more ({there - here:.2f})", there - here <= 2)
    each = [f"{cost / MACHINES:.2f} MiB" for cost in costs]
    report.table("Private memory for each machine", ["in the server", "ssh", "its relay"], [each])


def fleet(report: Report) -> None:
    fan_out(report)
    remote(report)
