"""The shipped ClickHouse schema and queries, on two real servers that listen on loopback only."""
import json
import socket
import subprocess
import time
from collections import Counter
from contextlib import ExitStack

import pytest
from harness import ROOT, required

SQL = ROOT / "examples" / "clickhouse"
SHARD = "<shard><replica><host>127.0.0.1</host><port>{}</port></replica></shard>"
SAMPLES = "countIf(stack[1] != '[unsampled]')"
CONFIG = """<yandex>
  <logger><level>warning</level><console>1</console></logger>
  <listen_host>127.0.0.1</listen_host>
  <tcp_port>{port}</tcp_port>
  <path>{folder}/</path>
  <timezone>UTC</timezone>
  <mark_cache_size>10000000</mark_cache_size>
  <profiles><default><insert_distributed_sync>1</insert_distributed_sync></default></profiles>
  <users><default>
    <password/><networks><ip>127.0.0.1</ip></networks>
    <profile>default</profile><quota>default</quota>
  </default></users>
  <quotas><default/></quotas>
  <remote_servers><fleet>{shards}</fleet></remote_servers>
</yandex>
"""


def client(port, *arguments, text="", check=True):
    done = subprocess.run(["clickhouse-client", "--host=127.0.0.1", f"--port={port}", *arguments],
                          input=text, capture_output=True, text=True, timeout=120)
    assert not (check and done.returncode), done.stderr
    return done.stdout


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0)))
                   for _ in range(count)]
        return [one.getsockname()[1] for one in sockets]


def start_server(stack, folder, port, ports):
    program = required("clickhouse-server")
    config = folder / "config.xml"
    config.write_text(CONFIG.format(port=port, folder=folder,
                                    shards="".join(map(SHARD.format, ports))))
    log = stack.enter_context(open(folder / "log", "w"))
    server = stack.enter_context(subprocess.Popen([program, f"--config-file={config}"],
                                                  stdout=log, stderr=log, cwd=folder))
    stack.callback(server.kill)
    for _ in range(600):
        assert server.poll() is None, (folder / "log").read_text()
        if client(port, "--query=SELECT 1", check=False):
            return
        time.sleep(0.1)
    pytest.fail("ClickHouse did not start")


@pytest.fixture
def shards(tmp_path_factory):
    ports = free_ports(2)
    with ExitStack() as stack:
        for port in ports:
            start_server(stack, tmp_path_factory.mktemp("shard"), port, ports)
            client(port, "--multiquery", text=(SQL / "schema.sql").read_text())
        yield ports


def query(port, name, pattern=""):
    text = (SQL / name).read_text()
    return client(port, text=text.replace("'cycles'", "'task-clock'").replace("^krava_g$", pattern))


def test_sql_over_two_shards_equals_prof_on_the_files(prof, compiled, shards):
    programs = [
        [compiled("rollup.c", "-O2", "-g"), 600],
        [compiled("rollup.c", "-O1"), 300],
        [compiled("helper.cpp", "-O2", "-g")],
        ["--call-graph=none", compiled("rollup.c", "-O2", "-g"), 100],
        [compiled("odd_names.c", "-O1", "-pthread")],
    ]
    inputs = []
    for number, program in enumerate(programs):
        name = f"{number}.data"
        prof("record", "-e", "task-clock", "--label", f"rank={number}", "-o", name, *program)
        inputs += ["-i", name]
        rows = [json.loads(line) for line in prof("export", "-f", "rows", "-i", name).stdout
                .splitlines()]
        assert {row["host"] for row in rows} == {socket.gethostname()}
        lines = "".join(json.dumps({**row, "host": f"host{number}"}) + "\n" for row in rows)
        if number == len(programs) - 1:  # the odd names go in exactly as prof wrote them
            lines = prof("export", "-f", "rows", "-i", name).stdout
        client(shards[0], "--query=INSERT INTO samples FORMAT JSONEachRow", text=lines)

    held = [int(client(port, f"--query=SELECT {SAMPLES} FROM samples_shard")) for port in shards]
    assert min(held) > 0 and sum(held) == prof.report(*inputs)["samples"]
    labelled = (f"--query=SELECT {SAMPLES} FROM samples WHERE has(labels, 'rank=1') "
                "AND time >= 1000000000 * toUInt64(now() - 3600)")
    assert int(client(shards[1], labelled)) == prof.report("-i", "1.data")["samples"]

    # What samples missed is judged on all that is read together, and each file was exported alone.
    for pattern in "^krava_g$", "krava_[ag]|spin":
        weights, counts = Counter(), Counter()
        for name in inputs[1::2]:
            for parent in prof.report("-i", name, "--parent", pattern)["parents"]:
                weights[parent["parent"]] += parent["weight"]
                counts[parent["parent"]] += parent["samples"]
        found = {}
        for line in query(shards[1], "parent.sql", pattern).splitlines():
            parent, percent, _, samples = line.split("\t")
            found[parent] = (pytest.approx(float(percent), abs=0.001), int(samples))
        assert found == {parent: (100 * weight / sum(weights.values()), counts[parent])
                         for parent, weight in (+weights).items()}
        assert {"[other]", "[cut]"} < found.keys()

    folded = query(shards[0], "folded.sql")
    (prof.folder / "fleet.folded").write_text(folded)
    assert prof.folded("-i", "fleet.folded") == pytest.approx(
        sum((Counter(prof.folded("-i", name)) for name in inputs[1::2]), Counter()), rel=1e-5)
    assert "krava_g" in prof("flamegraph", "-i", "-", "-o", "-", input=folded).stdout
