"""The other end of `engines.py`: a JSON request a line, answered by an error or null."""

import json
import os
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa

Engine = Callable[[list[str]], pa.Table]


def start_duckdb() -> Engine:
    import duckdb

    packages = Path(sysconfig.get_path("purelib"))
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    for name in ["httpfs", "avro", "iceberg", "delta"]:
        [file] = packages.glob(f"duckdb_extension_{name}/**/*.duckdb_extension")
        database.load_extension(str(file))

    def run(statements: list[str]) -> pa.Table:
        with database.cursor() as connection:
            for statement in statements:
                connection.execute(statement)
            return connection.to_arrow_table()

    return run


def start_sail() -> Engine:
    from pysail.spark import SparkConnectServer
    from pyspark.sql import SparkSession

    server = SparkConnectServer(ip="127.0.0.1", port=0)
    server.start()
    _, port = server.listening_address
    spark = SparkSession.builder.remote(f"sc://127.0.0.1:{port}").getOrCreate()
    spark.conf.set("spark.sql.session.timeZone", "UTC")

    def run(statements: list[str]) -> pa.Table:
        # Naming the server keeps it alive.
        assert server.running
        return [spark.sql(statement).toArrow() for statement in statements][-1]

    return run


def main() -> None:
    # Whatever an engine prints must not be taken for a reply.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    run = {"duckdb": start_duckdb, "sail": start_sail}[sys.argv[1]]()
    for line in sys.stdin:
        request = json.loads(line)
        error = None
        try:
            rows = run(request["statements"])
            with pa.ipc.new_stream(request["result"], rows.schema) as stream:
                stream.write_table(rows)
        except Exception as cause:  # The test decides what it means
            error = f"{type(cause).__name__}: {cause}"
        print(json.dumps(error), file=replies, flush=True)
    # Spark's client would spend minutes calling a server that has already stopped.
    os._exit(0)


if __name__ == "__main__":
    main()
