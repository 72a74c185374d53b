"""The monitor with a real node_exporter and a real InfluxDB, and over a long life."""

import json
import os
import shlex
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.parse
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import ALL_GRANTS
from harness.build import wait_until
from harness.monitor import (
    ODD_MEASUREMENT,
    ODD_METRIC,
    ODD_NAME,
    ODD_TAG,
    monitoring,
    odd_group,
    parse_line,
    parse_page,
    pick,
    read_page,
    values,
)

# No proxy from the environment: requests go to the test's own ports alone.
HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))

INFLUXDB = """
reporting-disabled = true
reporting-enabled = false
bind-address = "{rpc}"
[meta]
dir = "{directory}/meta"
[data]
dir = "{directory}/data"
wal-dir = "{directory}/wal"
[monitor]
store-enabled = false
[subscriber]
enabled = false
[ifql]
enabled = false
[http]
bind-address = "{http}"
"""


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {', '.join(missing)}")


def free_addresses(n):
    probes = [socket.create_server(("127.0.0.1", 0)) for _ in range(n)]
    addresses = [f"127.0.0.1:{probe.getsockname()[1]}" for probe in probes]
    for probe in probes:
        probe.close()
    return addresses


def fetch(address, path, data=None, **query):
    url = f"http://{address}{path}?{urllib.parse.urlencode(query)}"
    with HTTP.open(url, data, timeout=30) as reply:
        return reply.read().decode()


@contextmanager
def serving(command, directory, address, path):
    log = directory / "server.log"
    with log.open("w") as out:
        server = subprocess.Popen(command, env={"HOME": str(directory)}, stdout=out, stderr=out)

    def answers():
        assert server.poll() is None, log.read_text()
        try:
            return fetch(address, path) is not None
        except OSError:
            return False

    try:
        wait_until(answers)
        yield
    finally:
        server.kill()
        server.wait()


def odd_arguments(daemon):
    odd, group = shlex.quote(ODD_NAME), shlex.quote(str(odd_group(daemon.machine.directory)))
    groups = "-g CLOCK -g MEM -g ENERGY -g FLOPS_DP -g FLOPS_SP"
    return f"-t 20ms {groups} -g {group} --host {odd} --cluster {odd}"


@needs("prometheus-node-exporter", "promtool")
def test_node_exporter_serves_the_file_and_promtool_accepts_it(make_daemon, tmp_path):
    daemon = make_daemon("skx")
    page = daemon.machine.directory / "pmugate.prom"
    (address,) = free_addresses(1)
    command = [shutil.which("prometheus-node-exporter"), f"--web.listen-address={address}"]
    command += ["--collector.disable-defaults", "--collector.textfile"]
    command += [f"--collector.textfile.directory={page.parent}", "--web.disable-exporter-metrics"]

    def scrape():
        text = fetch(address, "/metrics")
        assert "\nnode_textfile_scrape_error 0\n" in text
        return text

    def shows(name, value):
        wait_until(lambda: values(parse_page(scrape()), name, id="0") == [value])

    def check():
        for text in (page.read_text(), scrape()):
            done = subprocess.run(
                ["promtool", "check", "metrics"], input=text, capture_output=True, text=True
            )
            assert (done.returncode, done.stdout + done.stderr) == (0, "")

    with serving(command, tmp_path, address, "/metrics"):
        with monitoring(daemon, f"{odd_arguments(daemon)} -o {page}"):
            shows("pmugate_up", 1)
            daemon.machine("work --cpu 0 memory-read=384e6 memory-write=192e6")
            shows("pmugate_memory_bytes_total", 576e6)
            assert "# TYPE pmugate_memory_bytes_total counter\n" in scrape()
            labels = {"metric": ODD_METRIC, "group": ODD_NAME, "cluster": ODD_NAME, "id": "0"}
            assert values(parse_page(scrape()), "pmugate_metric", **labels) == [42]
            check()
            # The file is replaced all the while, and never seen in part.
            assert all(pick(parse_page(scrape()), "pmugate_status") for _ in range(20))
            daemon.stop()
            shows("pmugate_up", 0)
            check()


@needs("influxd")
def test_influxdb_takes_the_lines_and_returns_the_values(make_daemon, tmp_path):
    daemon = make_daemon("skx")
    daemon.machine("tick --cpu 0 --over 60 --detach 6e7")
    text = daemon.pmugate(f"monitor {odd_arguments(daemon)} -c 0,2 -n 3").stdout
    daemon.stop()
    text += daemon.pmugate(f"monitor {odd_arguments(daemon)} -n 1").stdout
    written = [parse_line(line) for line in text.splitlines()]
    assert values(written, "pmugate_up") == [1, 1, 1, 0] and any(values(written, "mem_bw"))
    assert values(written, ODD_MEASUREMENT, hostname=ODD_TAG, type_id="0") == [42] * 3

    http, rpc = free_addresses(2)
    config = tmp_path / "influxdb.conf"
    config.write_text(INFLUXDB.format(directory=tmp_path, http=http, rpc=rpc))
    with serving([shutil.which("influxd"), "run", "-config", config], tmp_path, http, "/ping"):
        fetch(http, "/query", b"", q="CREATE DATABASE node")
        fetch(http, "/write", text.encode(), db="node")
        reply = fetch(http, "/query", db="node", epoch="ns", q="SELECT value FROM /./ GROUP BY *")

    returned = [
        (series["name"], sorted(tag for tag in series["tags"].items() if tag[1]), value, stamp)
        for series in json.loads(reply)["results"][0]["series"]
        for stamp, value in series["values"]
    ]
    expected = [(p.name, sorted(p.tags.items()), p.value, p.time) for p in written]
    assert sorted(returned) == sorted(expected)


JOBS = "[daemon]\njob-cgroups = /jobs\n[everyone]\nallow = core uncore energy any-cpu\n"


@needs("prometheus-node-exporter", "promtool")
def test_both_accept_the_series_of_jobs(make_daemon, tmp_path):
    daemon = make_daemon("icx sockets=1 cores=2 threads=1", JOBS)
    name = ODD_NAME.replace("\n", "")  # the kernel allows no newline in a cgroup's name
    daemon.machine(f"cgroup 4301 /jobs/job_1 0 + cgroup 4302 {shlex.quote('/jobs/' + name)} 1")
    page = daemon.machine.directory / "pmugate.prom"
    assert daemon.pmugate(f"monitor --by job -t 20ms -n 2 -o {page}").returncode == 0
    (address,) = free_addresses(1)
    command = [shutil.which("prometheus-node-exporter"), f"--web.listen-address={address}"]
    command += ["--collector.disable-defaults", "--collector.textfile"]
    command += [f"--collector.textfile.directory={page.parent}", "--web.disable-exporter-metrics"]
    with serving(command, tmp_path, address, "/metrics"):
        served = fetch(address, "/metrics")
    assert "\nnode_textfile_scrape_error 0\n" in served
    flops = pick(parse_page(served), "pmugate_flops_total")
    assert {point.tags["job"] for point in flops} == {"1", name}
    for text in (page.read_text(), served):
        done = subprocess.run(
            ["promtool", "check", "metrics"], input=text, capture_output=True, text=True
        )
        assert (done.returncode, done.stdout + done.stderr) == (0, "")


def footprint(pid):
    """Kilobytes of heap and stack, whether touched or not, and open descriptors."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").open())
    return sum(int(status[key].split()[0]) for key in ("VmData", "VmStk")), int(status["FDSize"])


@pytest.fixture
def in_memory():
    """A disk would flush the file at each replacement, which takes minutes in all."""
    with tempfile.TemporaryDirectory(prefix="pmg", dir="/dev/shm") as directory:
        Path(directory).chmod(0o1777)
        yield Path(directory)


@pytest.mark.skipif(not os.environ.get("SLOW"), reason="it takes minutes; set SLOW=1")
@pytest.mark.parametrize("name", ["long.prom", "long.lp"])
def test_memory_is_flat_over_100000_samples(in_memory, make_daemon, name):
    daemon = make_daemon("skx cores=1", "[daemon]\nmax-rate = 100000000\n" + ALL_GRANTS)
    path = in_memory / name
    rotated = path.with_suffix(".old")
    taken = 0

    def run_until(n):
        nonlocal taken
        while taken < n:
            assert monitor.poll() is None
            time.sleep(0.1)
            if name == "long.prom":
                taken = int(max(values(read_page(path), "pmugate_samples_total"), default=0))
            elif path.exists():
                taken += path.rename(rotated).read_bytes().count(b"\npmugate_up,")
        # The least of several looks, since one may fall into the middle of a sample.
        return min(footprint(monitor.pid) for _ in range(50))

    with monitoring(daemon, f"-c 0 -t 0 -n 10000000 -o {path}") as monitor:
        early, late = run_until(1000), run_until(101_000)
    print(f"kB and descriptor slots: {early}, then {late}")
    # The smallest leak, 32 bytes a sample, would come to 3,125 kB.
    assert late[0] <= early[0] + 256 and late[1] == early[1]


def test_memory_is_flat_over_10000_short_jobs(in_memory, make_daemon):
    daemon = make_daemon("icx sockets=1 cores=2 threads=1 simulated-clock", JOBS)
    path = in_memory / "jobs.prom"

    def run_jobs(first, end):
        for start in range(first, end, 50):
            names = [f"/jobs/job_{n}" for n in range(start, start + 50)]
            lines = [f"cgroup 4301 {name} 0" for name in names] + ["advance 1"]
            daemon.machine(" + ".join(lines + [f"rmcgroup {name}" for name in names]))
        jobs = {point.tags.get("job") for point in read_page(path)}
        assert jobs == {None, *map(str, range(end - 50, end))}
        return footprint(monitor.pid)[0], footprint(daemon.process.pid)[0]

    with monitoring(daemon, f"--by job -t 1s -o {path}") as monitor:
        daemon.machine.advance(1)
        early, late = run_jobs(0, 500), run_jobs(500, 10_500)
    print(f"kB of the monitor and the daemon: {early}, then {late}")
    # One series left for each job would come to 1,500 kB.
    assert late[0] <= early[0] + 512 and late[1] <= early[1] + 256
