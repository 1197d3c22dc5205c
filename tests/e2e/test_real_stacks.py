"""The share of stacks that reach their root in real programs. With -s, it prints the counts."""
import os
import random
import socket
import subprocess
import time

import pytest
from harness import WORKLOADS, rooted_share

SCRIPT = """
const fib = n => n < 2 ? n : fib(n - 1) + fib(n - 2);
for (let round = 0; round < 60; round++) {
    const rows = Array.from({length: 20000}, (_, i) => ({key: String(i * 7919 % 100003), i}));
    JSON.parse(JSON.stringify(rows)).sort((a, b) => a.key < b.key ? -1 : 1);
    fib(29);
}
"""


def command_for(name, folder):
    if name == "xz":
        numbers = random.Random(1)
        (folder / "text").write_text(" ".join(str(numbers.randrange(9999)) for _ in range(900000)))
    elif name == "rust":
        subprocess.run(["rustc", "-O", WORKLOADS / "stacks/words.rs"], cwd=folder, check=True)
    elif name == "go":
        subprocess.run(["go", "build", WORKLOADS / "stacks/chain.go"], cwd=folder, check=True,
                       env={**os.environ, "GOCACHE": str(folder / "cache")})
    return {
        "sqlite3": ["sqlite3", ":memory:", f".read {WORKLOADS / 'query.sql'}"],
        "python3": ["/usr/bin/python3", WORKLOADS / "recursion.py"],
        "g++": ["g++", "-O2", "-c", WORKLOADS / "templates.cpp"],
        "xz": ["xz", "-T2", "--block-size=1MiB", "text"],
        "openssl": ["openssl", "speed", "-seconds", "1", "-bytes", "8192", "sha256", "sha512",
                    "aes-128-cbc", "rsa2048", "ecdsap256", "ecdhx25519"],
        "node": ["node", "-e", SCRIPT],
        "rust": ["./words"],
        "go": ["./chain", "work"],
    }[name]


def check(prof, name):
    report = prof.report()
    print(f"\n| {name} | {report['samples']} | {rooted_share(report):.2f}% | {report['stacks']}")
    assert report["samples"] > 500
    stacks = prof.folded("--no-inline")
    # A goroutine has often moved on from a short call to the system stack before it can be read.
    cut = {stack: weight for stack, weight in stacks.items() if stack[0] == "[cut]"
           and not stack[1].startswith(("runtime.systemstack", "runtime.morestack"))}
    # A single cut stack is already 0.1% of a short run.
    assert sum(cut.values()) / sum(stacks.values()) <= 0.001 + 3 / report["samples"], cut


@pytest.mark.parametrize("name", ["xz", *(
    pytest.param(name, marks=pytest.mark.full)
    for name in ["sqlite3", "python3", "g++", "openssl", "node", "rust", "go"])])
def test_program(prof, folder, name):
    prof("record", "--", *command_for(name, folder))
    check(prof, name)


@pytest.mark.full
def test_redis_under_load(prof):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    client = ["-h", "127.0.0.1", "-p", port]
    with prof.start("record", "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "",
                    stdout=subprocess.DEVNULL) as recorder:
        try:
            while subprocess.run(["redis-cli", *client, "ping"], capture_output=True).returncode:
                assert recorder.poll() is None
                time.sleep(0.05)
            subprocess.run(["redis-benchmark", *client, "-q", "-n", "200000", "-P", "8", "-t",
                            "set,get,lpush,zadd,hset,lrange_100"], capture_output=True, check=True)
        finally:
            recorder.terminate()
    check(prof, "redis")
