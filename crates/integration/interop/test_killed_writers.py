"""Writers killed with SIGKILL at random moments leave the table before or after their commit."""

import random
import subprocess
import time
from collections import Counter

import engines
import pytest

KILLS = 100
ROWS = 600
PROPERTIES = {
    "delta": ["delta.enableDeletionVectors=true", "delta.enableChangeDataFeed=true"],
    "iceberg": ["format-version=3"],
}


def values(rows):
    return sorted(zip(rows["id"].to_pylist(), rows["value"].to_pylist(), strict=True))


@pytest.mark.parametrize("table_format", PROPERTIES)
def test_a_killed_writer_leaves_a_whole_table(lakebed, tmp_path, table_format):
    dice, table, source = random.Random(table_format), tmp_path / "table", tmp_path / "source.csv"

    def write_source(rows):
        lines = (f"{key},{key % 3},{value}\n" for key, value in rows.items())
        source.write_text("id,part,value\n" + "".join(lines))

    def change(state, number):
        """A command, and the rows that it leaves."""
        low = dice.randrange(ROWS - 50)
        hit = {key: value for key, value in state.items() if low <= key < low + 50}
        where = ["--where", f"id >= {low} AND id < {low + 50}"]
        match number % 3:
            case 0:
                write_source(new := dict.fromkeys(dice.sample(range(ROWS), 200), number))
                return ["merge", table, source, "--on", "id"], state | new
            case 1:
                more = {key: value + 1 for key, value in hit.items()}
                return ["update", table, "--set", "value = value + 1", *where], state | more
            case _:
                return ["delete", table, *where], {k: v for k, v in state.items() if k not in hit}

    state = dict.fromkeys(range(ROWS), 0)
    write_source(state)
    flags = [f"--property={it}" for it in PROPERTIES[table_format]]
    lakebed("import", source, table, "--format", table_format, "--partition-by", "part", *flags)

    def data_files():
        return {it for it in table.rglob("*.parquet") if "_delta_log" not in it.parts}

    # The moments follow how long the command takes here, so that they fall all over it.
    outcomes, longest, number = Counter(), 0.02, 0
    while outcomes["before"] + outcomes["after"] < KILLS:
        number += 1
        command, after = change(state, number)
        strategy = dice.choice(["copy-on-write", "merge-on-read"])
        files = data_files()
        arguments = [lakebed.binary, *command, "--strategy", strategy]
        with subprocess.Popen(arguments, env=lakebed.env, stdout=subprocess.DEVNULL) as writer:
            time.sleep(dice.uniform(0, longest))
            writer.kill()
        assert writer.returncode in (0, -9)
        found = values(lakebed.scan(table))
        is_after = found == sorted(after.items())
        assert is_after or (writer.returncode != 0 and found == sorted(state.items()))
        outcomes["finished" if writer.returncode == 0 else "after" if is_after else "before"] += 1
        outcomes["midway"] += not is_after and data_files() != files
        longest *= 0.85 if writer.returncode == 0 else 1.05
        state = after if is_after else state
    assert outcomes["midway"], "no writer was killed between writing its files and committing"
    print(outcomes)

    command, state = change(state, 0)
    lakebed(*command)
    assert values(lakebed.scan(table)) == sorted(state.items())
    assert values(engines.duckdb(f"FROM {table_format}_scan('{table}')")) == sorted(state.items())
