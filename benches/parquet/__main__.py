"""Prints the tables of docs/performance.md, and draws its chart. Times are in milliseconds."""

import argparse
import sys
from collections.abc import Callable, Iterator
from functools import partial
from math import nan
from pathlib import Path
from statistics import geometric_mean

from benches.harness import DATA, Run, binary, print_table, run
from benches.parquet import chart
from benches.parquet.inputs import CODECS, ORDERS_ROWS, file

PEERS = ["arrow-rs", "Polars", "pyarrow", "DuckDB"]
MAIN = [(name, codec) for name in ["lineitem", "flights", "orders", "nested"] for codec in CODECS]
OTHERS = [("text", "snappy"), ("sparse", "zstd")]
OUTPUT = DATA / "written.parquet"

# By task and workload: how many times as fast as each peer Lakebed is.
speedups: dict[str, dict[str, dict[str, float]]] = {}
# By task and workload: the best peer's time.
to_beat: dict[tuple[str, str], float] = {}


def milliseconds(engine: str, *task: object, cores: int = 1) -> float:
    in_rust = engine in ("lakebed", "arrow-rs")
    program = [binary("parquet")] if in_rust else [sys.executable, "-m", "benches.parquet.peers"]
    return float(run(*program, engine, *task, cores=cores).output)


def ratio_of(first: Callable[[], float], second: Callable[[], float]) -> float:
    """Takes turns, so that a slow spell of the machine does not fall on one side alone."""
    rounds = [(first(), second()) for _ in range(3)]
    return min(it[0] for it in rounds) / min(it[1] for it in rounds)


def compared(ours: float, theirs: dict[str, float]) -> list[str]:
    times = [f"{time:,.{int(time < 20)}f}" for time in [ours, *theirs.values()]]
    return [*times, f"{min(theirs.values()) / ours:.2f}"]


def record(task: str, workload: str, ours: float, theirs: dict[str, float]) -> None:
    speedups.setdefault(task, {})[workload] = {peer: time / ours for peer, time in theirs.items()}
    to_beat[task, workload] = min(theirs.values())


def summarise(task: str) -> None:
    main = [speedups[task][f"{name}, {codec}"] for name, codec in MAIN]
    means = {peer: geometric_mean(it[peer] for it in main) for peer in PEERS}
    means["the best peer"] = geometric_mean(min(it.values()) for it in main)
    ratios = ", ".join(f"{mean:.2f} times {peer}" for peer, mean in means.items())
    print(f"Geometric mean of the first twelve: {ratios}.\n")


def reads() -> None:
    def rows() -> Iterator[list[str]]:
        for name, codec in MAIN + OTHERS:
            path = file(name, codec)
            run(binary("parquet"), "check", path, path)
            ours = milliseconds("lakebed", "read", path)
            theirs = {peer: milliseconds(peer, "read", path) for peer in PEERS}
            record("Reading", f"{name}, {codec}", ours, theirs)
            limit = milliseconds("arrow-rs", "decompress", path)
            yield [f"{name}, {codec}", *compared(ours, theirs), f"{limit:.0f}"]

    print_table(["Reading", "Lakebed", *PEERS, "Speed-up", "Pages alone"], rows())
    summarise("Reading")


def writes() -> None:
    def rows() -> Iterator[list[str]]:
        for name, codec in MAIN + OTHERS:
            path = file(name, codec)
            ours, size = (
                milliseconds("lakebed", "write", path, codec, OUTPUT),
                OUTPUT.stat().st_size,
            )
            run(binary("parquet"), "check", path, OUTPUT)
            theirs, sizes = {}, {}
            for peer in PEERS:
                theirs[peer] = milliseconds(peer, "write", path, codec, OUTPUT)
                sizes[peer] = OUTPUT.stat().st_size
            record("Writing", f"{name}, {codec}", ours, theirs)
            yield [f"{name}, {codec}", *compared(ours, theirs), f"{size / sizes['pyarrow']:.2f}"]

    print_table(["Writing", "Lakebed", *PEERS, "Speed-up", "Size to pyarrow's"], rows())
    summarise("Writing")


def lookups() -> None:
    tasks = {
        "3 columns of 10,000": ["read", file("wide", "snappy"), "c0", "c5000", "c9999"],
        "One row by id": ["find", file("orders", "snappy"), ORDERS_ROWS * 2 // 3],
    }
    rows = (
        [
            name,
            *compared(milliseconds("lakebed", *task), {p: milliseconds(p, *task) for p in PEERS}),
        ]
        for name, task in tasks.items()
    )
    print_table(["Little of a file", "Lakebed", *PEERS, "Speed-up"], rows)


def filters() -> None:
    """Rows that `id` keeps lie together, and those that `amount` keeps are scattered."""
    shares = [0.001, 0.01, 0.1, 0.5, 0.9, 0.99]

    def ratio(codec: str, predicate: str) -> str:
        timers = (
            partial(milliseconds, "lakebed", task, file("orders", codec), predicate)
            for task in ("filter", "scan-then-filter")
        )
        return f"{ratio_of(*timers):.2f}"

    rows = (
        [f"{layout}, {codec}", *(ratio(codec, f"{column} < {top * it:.0f}") for it in shares)]
        for layout, column, top in [("clustered", "id", ORDERS_ROWS), ("scattered", "amount", 1000)]
        for codec in ("none", "zstd")
    )
    print_table(["Time to that of scanning, then filtering", *(f"{it:.1%}" for it in shares)], rows)


def cores() -> None:
    gains: dict[str, list[float]] = {"read": [], "write": []}

    def gain(task: str, name: str, codec: str) -> str:
        arguments = [task, file(name, codec), *([codec, OUTPUT] if task == "write" else [])]
        timers = (partial(milliseconds, "lakebed", *arguments, cores=cores) for cores in (1, 2))
        gains[task].append(ratio_of(*timers))
        return f"{gains[task][-1]:.2f}"

    workloads = [*MAIN, ("one_group", "snappy")]
    rows = ([", ".join(it), gain("read", *it), gain("write", *it)] for it in workloads)
    print_table(["Two cores to one", "Reading", "Writing"], rows)
    reading, writing = map(geometric_mean, gains.values())
    print(f"Geometric mean: {reading:.2f} reading, {writing:.2f} writing.\n")


def command(*arguments: object, runs: int = 5) -> Run:
    return min((run(binary("lakebed"), *arguments) for _ in range(runs)), key=lambda it: it.seconds)


def scan_and_import(name: str, codec: str, runs: int = 5) -> tuple[Run, Run]:
    path, flags = file(name, codec), ["--mode", "overwrite", "--compression", codec]
    scan = command("scan", path, "--output", "null", runs=runs)
    return scan, command("import", path, OUTPUT, *flags, runs=runs)


def processes() -> None:
    """The command, started afresh, beside the warm times of the peers in `reads` and `writes`."""

    def rows() -> Iterator[list[str]]:
        start_up = command("--version").seconds
        for name, codec in MAIN:
            workload = f"{name}, {codec}"
            scan, copy = ((it.seconds - start_up) * 1000 for it in scan_and_import(name, codec))
            read, write = (to_beat.get((task, workload), nan) for task in ("Reading", "Writing"))
            figures = [f"{scan:,.0f}", f"{read / scan:.2f}", f"{copy:,.0f}"]
            yield [workload, *figures, f"{(read + write) / copy:.2f}"]

    header = ["A fresh process", "`scan --output null`", "Speed-up", "`import`", "Speed-up"]
    print_table(header, rows())


def growth() -> None:
    def row(name: str) -> list[str]:
        runs = scan_and_import(name, "snappy", runs=2)
        return [name, *(f"{it.seconds * 1000:,.0f} ms, {it.peak_mib:.0f} MiB" for it in runs)]

    header = ["Ten times the rows", "`scan --output null`", "`import`"]
    print_table(header, map(row, ["flights", "flights_tenfold"]))


def main() -> None:
    parts: list[Callable[[], None]] = [reads, writes, lookups, filters, cores, processes, growth]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[part.__name__ for part in parts])
    parser.add_argument("--chart", type=Path, default=DATA / "parquet-speed.svg")
    arguments = parser.parse_args()
    for part in parts:
        if part.__name__ in (arguments.only or [part.__name__]):
            part()
    if speedups:
        best = {task: {k: min(v.values()) for k, v in it.items()} for task, it in speedups.items()}
        arguments.chart.write_text(chart.draw(best))


main()
