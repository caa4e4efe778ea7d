"""Does the job of `stations` on two threads, and prints its seconds. The arguments are a module, the input and the output."""

import os
import sys
import time
from collections.abc import Callable


def with_duckdb(source: str, target: str) -> Callable[[], object]:
    import duckdb

    connection = duckdb.connect(config={"threads": 2})
    connection.execute("set enable_progress_bar = false")
    query = """
        select name, (min(t) * 10)::int, (max(t) * 10)::int, (sum(t) * 10)::bigint, count(*)
        from read_csv($source, delim = ';', quote = '', header = false, auto_detect = false,
                      columns = {'name': 'varchar', 't': 'decimal(4, 1)'})
        group by name order by name
    """
    copy = f"copy ({query}) to $target (format csv, delimiter ';', header false)"
    return lambda: connection.execute(copy, {"source": source, "target": target})


def with_polars(source: str, target: str) -> Callable[[], object]:
    os.environ["POLARS_MAX_THREADS"] = "2"
    import polars as pl

    schema = {"name": pl.String, "t": pl.Float64}
    lines = pl.scan_csv(source, separator=";", quote_char=None, has_header=False, schema=schema)
    t = pl.col("t")
    values = {"low": t.min(), "high": t.max(), "total": t.sum()}
    tenths = [(value * 10).round().cast(pl.Int64).alias(name) for name, value in values.items()]
    rows = lines.group_by("name").agg(*tenths, pl.len()).sort("name")
    return lambda: rows.sink_csv(target, separator=";", include_header=False)


module, source, target = sys.argv[1:]
job = {"duckdb": with_duckdb, "polars": with_polars}[module](source, target)
start = time.perf_counter()
job()
print(time.perf_counter() - start)
