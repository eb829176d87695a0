"""The command on damaged and explosive files, under a cap on its memory."""

import random
import resource
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

# `ru_maxrss` starts at the parent's size, so a small process stands between pytest and the command.
PEAK_KIB = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's resource limits")


def scan_capped(lakebed, path):
    """A scan that has 4 GiB of address space, and 10 s of processor time before it is killed."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    command = [lakebed.binary, "scan", path, "--output", "arrow", "--threads", "2"]
    return subprocess.run(command, preexec_fn=cap, capture_output=True, timeout=600, check=False)


def test_three_hundred_damaged_copies(lakebed, tmp_path):
    rng = random.Random(0)
    rows = range(3000)
    columns = {
        "id": rows,
        "region": [rng.choice(["north", "the far south-west", None]) for _ in rows],
        "amount": [rng.random() for _ in rows],
        "items": [[row] * (row % 3) for row in rows],
    }
    path, originals = tmp_path / "damaged.parquet", []
    for codec, version in (("none", "1.0"), ("snappy", "2.0"), ("zstd", "1.0")):
        options = {"compression": codec, "data_page_version": version, "max_rows_per_page": 500}
        pq.write_table(pa.table(columns), path, 2000, write_page_checksum=True, **options)
        originals.append(path.read_bytes())
    expected = scan_capped(lakebed, path).stdout
    assert pa.ipc.open_stream(expected).read_all().to_pydict() == pa.table(columns).to_pydict()

    for copy in range(300):
        data = bytearray(rng.choice(originals))
        footer = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
        damage = ("cut", "body", "footer")[copy % 3]
        if damage == "cut":
            del data[rng.randrange(len(data)) :]
        else:
            place = rng.randrange(footer) if damage == "body" else rng.randrange(footer, len(data))
            data[place] ^= rng.randint(1, 255)
        path.write_bytes(data)

        done = scan_capped(lakebed, path)
        if done.returncode == 0:
            # Nothing checks a footer, where a changed byte may be another name or type.
            assert damage == "footer" or (damage == "body" and done.stdout == expected), copy
        else:
            message = done.stderr.decode()
            assert (done.returncode, message.count("\n")) == (1, 1), f"{copy}: {message}"
            assert path.name in message, f"{copy}: {message}"


@pytest.mark.parametrize("store_schema", [True, False])
def test_a_mebibyte_repeated_100_000_times_scans_in_little_memory(lakebed, tmp_path, store_schema):
    path = tmp_path / "repeated.parquet"
    column = pa.DictionaryArray.from_arrays(pa.array([0] * 100_000, pa.int32()), ["x" * 2**20])
    options = {"dictionary_pagesize_limit": 2**21, "write_statistics": False}
    pq.write_table(pa.table({"text": column}), path, store_schema=store_schema, **options)
    assert lakebed.json("explain", path)["rows"] == 100_000

    command = [sys.executable, "-c", PEAK_KIB, lakebed.binary, "scan", path, "--output", "null"]
    peak_kib = int(subprocess.check_output(command))
    print(f"peak: {peak_kib / 1024:.1f} MiB")
    assert peak_kib < 100 * 1024
