"""Real Virtuoso, Fuseki and Dask servers on loopback, for the tests and the benchmarks."""

import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.request import urlopen

FUSEKI_LIBRARIES = Path(__file__).parents[1] / ".ci" / "fuseki"

VIRTUOSO_SETTINGS = """\
[Database]
DatabaseFile = virtuoso.db
TransactionFile = virtuoso.trx
ErrorLogFile = virtuoso.log
[TempDatabase]
DatabaseFile = virtuoso-temp.db
TransactionFile = virtuoso-temp.trx
[Parameters]
ServerPort = 127.0.0.1:{sql_port}
DisableUnixSocket = 1
DirsAllowed = {allowed}
NumberOfBuffers = {buffers}
MaxDirtyBuffers = {dirty_buffers}
MaxQueryMem = 2G
ThreadsPerQuery = 2
CheckpointInterval = 0
CaseMode = 2
[HTTPServer]
ServerPort = 127.0.0.1:{port}
ServerThreads = 8
[SPARQL]
ResultSetMaxRows = {most_rows}
MaxQueryExecutionTime = {most_seconds}
"""


@dataclass(frozen=True)
class Server:
    address: str
    folder: Path
    sql_port: int = 0


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def why_no_virtuoso():
    return None if shutil.which("virtuoso-t") else "virtuoso-t is not installed"


def why_no_fuseki():
    is_there = shutil.which("java") and any(FUSEKI_LIBRARIES.glob("*.jar"))
    return None if is_there else "Fuseki is not installed; .ci/run installs it"


@contextmanager
def running(command, folder, is_ready):
    with (folder / "output.log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + 180
            while not is_ready():
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError((folder / "output.log").read_text())
                time.sleep(0.1)
            yield process
        finally:
            process.kill()
            process.wait()


def answers(address):
    try:
        with urlopen(f"{address}?query=ASK%7B%7D", timeout=5):
            return True
    except OSError:
        return False


@contextmanager
def virtuoso(folder, *, allowed=(), buffers=10_000, most_rows=10_000, most_seconds=0):
    port, sql_port = free_port(), free_port()
    settings = VIRTUOSO_SETTINGS.format(
        port=port,
        sql_port=sql_port,
        allowed=", ".join(map(str, [".", folder, *allowed])),
        buffers=buffers,
        dirty_buffers=buffers * 3 // 4,
        most_rows=most_rows,
        most_seconds=most_seconds,
    )
    (folder / "virtuoso.ini").write_text(settings)
    address = f"http://127.0.0.1:{port}/sparql"
    with running(["virtuoso-t", "-f", "-c", "virtuoso.ini"], folder, lambda: answers(address)):
        yield Server(address, folder, sql_port)


@contextmanager
def fuseki(folder, *, storage=("--mem",)):
    port = free_port()
    command = [
        *("java", "-cp", f"{FUSEKI_LIBRARIES}/*", "org.apache.jena.fuseki.main.cmds.FusekiMainCmd"),
        *("--localhost", f"--port={port}", "--update", *storage, "/kgtopic"),
    ]
    address = f"http://127.0.0.1:{port}/kgtopic/sparql"
    with running(command, folder, lambda: answers(address)):
        yield Server(address, folder)


def isql(server, statements):
    """Run SQL on a Virtuoso that still has the password it is created with."""
    command = ["isql-vt", f"127.0.0.1:{server.sql_port}", "dba", "dba"]
    done = subprocess.run(command, input=statements, text=True, capture_output=True, check=True)
    assert "*** Error" not in done.stdout + done.stderr, done.stdout + done.stderr
    return done.stdout


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def dask_cluster(folder):
    """A `dask scheduler` and two `dask worker` processes."""
    dask, port = str(Path(sys.executable).with_name("dask")), free_port()
    address = f"tcp://127.0.0.1:{port}"
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    scheduler = [dask, "scheduler", "--port", str(port), *quiet]
    worker = [dask, "worker", address, "--nthreads", "1", "--no-nanny", *quiet]
    with (
        running(scheduler, folder, lambda: listens(port)),
        running(worker, folder, lambda: True) as one,
        running(worker, folder, lambda: True) as other,
    ):
        yield address, [one, other]
