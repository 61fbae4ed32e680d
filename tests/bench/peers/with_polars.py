"""with_polars.py STATE FILE: the job in Polars, with a Parquet snapshot and a Parquet file of each day's changes."""

import json
import sys
import time
from pathlib import Path

import polars as pl


def main(state: Path, file: Path) -> None:
    snapshot = state / "offers.parquet"
    feed = pl.read_csv(file, infer_schema=False, schema_overrides={"price": pl.Decimal(18, 2), "stock": pl.Int32})
    today = feed.lazy().select("sku", "price", "stock")
    before = pl.scan_parquet(snapshot).select("sku", "price", "stock") if snapshot.exists() else today.clear()
    in_both = pl.col("sku").is_not_null() & pl.col("sku_before").is_not_null()
    flags = {
        "new": pl.col("sku_before").is_null(),
        "price_changed": in_both & pl.col("price").ne_missing(pl.col("price_before")),
        "stock_changed": in_both & pl.col("stock").ne_missing(pl.col("stock_before")),
        "missing": pl.col("sku").is_null(),
    }
    changes = (
        today.join(before, on="sku", how="full", suffix="_before")
        .with_columns(**flags)
        .filter(pl.any_horizontal(*flags))
        .select(pl.coalesce("sku", "sku_before"), "price", "stock", *flags)
        .collect()
    )
    changes.write_parquet(state / f"history-{time.time_ns()}.parquet")
    feed.write_parquet(state / "offers.next")
    (state / "offers.next").replace(snapshot)
    print(json.dumps({"offers": feed.height, **{name: changes[name].sum() for name in flags}}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
