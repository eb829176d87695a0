"""Upserts 1% of a table's keys beside deltalake, and scans it with 1% of its rows deleted."""

import argparse
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benches.harness import DATA, Run, binary, print_table, run
from benches.row_changes import inputs

PEERS = Path(__file__).with_name("peers.py")
CORES = 2
RUNS = 3
SCANS = 5
TARGET_MIB = 256
TARGET_SPEEDUP = {"merge-on-read": 5.0, "copy-on-write": 1.5}
TARGET_SLOWDOWN = 1.3
KINDS = {
    "Delta": ["--property=delta.enableDeletionVectors=true"],
    "Iceberg 2": ["--format=iceberg"],
    "Iceberg 3": ["--format=iceberg", "--property=format-version=3"],
}


@dataclass(frozen=True)
class Bench:
    program: Path
    rows: int

    def lakebed(self, *arguments: object) -> Run:
        return run(self.program, *arguments, "--json", cores=CORES)

    @contextmanager
    def tables(self, flags: list[str]) -> Iterator[Iterator[Path]]:
        """Gives a table that is as new each time it is taken, always at the same place."""
        orders, _ = inputs.make(self.rows)
        with tempfile.TemporaryDirectory(dir=DATA) as folder:
            table, original = Path(folder, "table"), Path(folder, "original")
            self.lakebed("import", orders, table, *flags)
            table.rename(original)

            def copies() -> Iterator[Path]:
                while True:
                    shutil.copytree(original, table, copy_function=os.link)
                    yield table
                    shutil.rmtree(table)

            yield copies()

    def peer(self) -> tuple[float, float]:
        """deltalake's best seconds, without its start-up, and its least peak in MiB."""
        _, changes = inputs.make(self.rows)
        with self.tables([]) as tables:
            runs = [
                run(sys.executable, PEERS, next(tables), changes, cores=CORES) for _ in range(RUNS)
            ]
        return min(float(it.output) for it in runs), min(it.peak_mib for it in runs)

    def upserts(self) -> Iterator[list[str]]:
        _, changes = inputs.make(self.rows)
        peer_seconds, peer_mib = self.peer()
        yield ["deltalake, copy-on-write", f"{peer_seconds:.2f}", f"{peer_mib:.0f}", "1.0", ""]
        for kind, flags in KINDS.items():
            with self.tables(flags) as tables:
                for strategy, target in TARGET_SPEEDUP.items():
                    how = ["--on=id", f"--strategy={strategy}"]
                    runs = [self.lakebed("merge", next(tables), changes, *how) for _ in range(RUNS)]
                    assert json.loads(runs[0].output)["rows_updated"] == self.rows // 100
                    seconds, mib = min(it.seconds for it in runs), max(it.peak_mib for it in runs)
                    speedup = peer_seconds / seconds
                    verdict = "met" if speedup >= target and mib < TARGET_MIB else "missed"
                    figures = [f"{seconds:.2f}", f"{mib:.0f}", f"{speedup:.1f}"]
                    yield [f"{kind}, {strategy}", *figures, f"{target} times: {verdict}"]

    def scan(self, table: Path, rows: int) -> float:
        runs = [self.lakebed("scan", table, "--output=null") for _ in range(SCANS)]
        assert json.loads(runs[0].output)["rows"] == rows
        return min(it.seconds for it in runs)

    def scans(self) -> Iterator[list[str]]:
        _, changes = inputs.make(self.rows)
        for kind, flags in KINDS.items():
            with self.tables(flags) as tables:
                table = next(tables)
                clean = self.scan(table, self.rows)
                how = ["--on=id", "--delete-when=true", "--strategy=merge-on-read"]
                self.lakebed("merge", table, changes, *how)
                marked = self.scan(table, self.rows - self.rows // 100)
            verdict = "met" if marked <= TARGET_SLOWDOWN * clean else "missed"
            yield [kind, f"{clean:.3f}", f"{marked:.3f}", f"{marked / clean:.2f}", verdict]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000, help="the size of the table")
    parser.add_argument("--binary", type=Path, help="a lakebed to run in place of a release build")
    options = parser.parse_args()
    bench = Bench(options.binary or binary("lakebed"), options.rows)
    print(f"{bench.rows // 100:,} scattered keys in {bench.rows:,} rows, on {CORES} cores.\n")
    target = f"Target, below {TARGET_MIB} MiB"
    print_table(
        ["Upsert", "Seconds", "Peak MiB", "Times deltalake's speed", target], bench.upserts()
    )
    header = ["Scan", "Clean, seconds", "1% deleted", "Ratio", f"At most {TARGET_SLOWDOWN}"]
    print_table(header, bench.scans())


if __name__ == "__main__":
    main()
