"""Writes orders.csv: a year of made-up orders, the same on every run."""

import csv
import random
from datetime import datetime, timedelta
from pathlib import Path

ROWS = 2400
REGIONS = ["north", "south", "east", "west", "central"]
STATUSES = ["paid", "paid", "paid", "shipped", "refunded"]


def main() -> None:
    rng = random.Random(2025)
    start, step = datetime(2025, 1, 1), timedelta(days=365) / ROWS
    with Path(__file__).with_name("orders.csv").open("w", newline="") as file:
        out = csv.writer(file, lineterminator="\n")
        out.writerow(["order_id", "ts", "month", "region", "zip", "status", "items", "amount"])
        for index in range(ROWS):
            time = start + step * (index + rng.random())
            out.writerow(
                [
                    index + 1,
                    f"{time:%Y-%m-%dT%H:%M:%SZ}",
                    time.month,
                    rng.choice(REGIONS),
                    f"{rng.randrange(100_000):05}",
                    rng.choice(STATUSES),
                    "NA" if rng.random() < 0.02 else rng.randint(1, 9),
                    f"{rng.lognormvariate(5, 1):.2f}",
                ]
            )


if __name__ == "__main__":
    main()
