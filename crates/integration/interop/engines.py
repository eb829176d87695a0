"""Runs SQL in engines that need an environment of their own.

LAKEBED_ENGINES_PYTHON names the Python that has `requirements-engines.txt`.
Each engine starts on first use and serves all later calls:

    engines.duckdb(f"SELECT * FROM delta_scan('{table}')").to_pylist()
"""

import atexit
import functools
import json
import os
import subprocess
import tempfile
from pathlib import Path

import pyarrow as pa
import pytest


class EngineError(Exception):
    """A statement failed, for the reason that the engine gave."""


def duckdb(*statements: str) -> pa.Table:
    """The last statement's rows, from a new connection to the one DuckDB database, in UTC.

    The extensions `httpfs`, `avro`, `iceberg` and `delta` are loaded.
    """
    return _ask("duckdb", statements)


def sail(*statements: str) -> pa.Table:
    """The last statement's rows, from the one Sail session, which is in UTC."""
    return _ask("sail", statements)


def _ask(engine: str, statements: tuple[str, ...]) -> pa.Table:
    worker = _worker(engine)
    assert worker.stdin
    assert worker.stdout
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "result.arrow")
        request = {"statements": statements, "result": str(result)}
        print(json.dumps(request), file=worker.stdin, flush=True)
        reply = worker.stdout.readline()
        if not reply:
            _worker.cache_clear()
            raise RuntimeError(f"{engine} ended with status {worker.wait()}")
        if error := json.loads(reply):
            raise EngineError(error)
        return pa.ipc.open_stream(result.read_bytes()).read_all()


@functools.cache
def _worker(engine: str) -> subprocess.Popen[str]:
    python = os.environ.get("LAKEBED_ENGINES_PYTHON")
    if not python:
        pytest.skip("needs LAKEBED_ENGINES_PYTHON")
    worker = subprocess.Popen(
        [python, Path(__file__).with_name("engine_worker.py"), engine],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"AWS_EC2_METADATA_DISABLED": "true", "TZ": "UTC", "RUST_LOG": "error"},
    )
    atexit.register(worker.communicate)
    return worker
