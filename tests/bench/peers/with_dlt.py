"""with_dlt.py STATE FILE: a YML file streamed by lxml into dlt's scd2 merge, through Parquet into DuckDB."""

import json
import os
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import dlt
import duckdb
from lxml import etree

# scd2 stores versions of rows, and leaves it to a query to say what changed.
COUNT = """
    WITH n AS (FROM feed.offers WHERE _dlt_valid_from = $at), o AS (FROM feed.offers WHERE _dlt_valid_to = $at)
    SELECT (SELECT count(*) FROM feed.offers WHERE _dlt_valid_to IS NULL) AS offers,
           count(*) FILTER (o.sku IS NULL) AS "new", count(*) FILTER (n.price <> o.price) AS price_changed,
           count(*) FILTER (n.stock <> o.stock) AS stock_changed, count(*) FILTER (n.sku IS NULL) AS missing
    FROM n FULL JOIN o ON n.sku = o.sku"""


def offers(file: Path) -> Iterator[dict[str, str | None]]:
    for _, offer in etree.iterparse(str(file), tag="offer", resolve_entities=False):
        row = {child.get("name", child.tag): child.text for child in offer}
        yield {"sku": offer.get("id"), "stock": row.pop("count"), **row}
        offer.clear()
        while offer.getprevious() is not None:
            del offer.getparent()[0]


def main(state: Path, file: Path) -> None:
    os.environ["RUNTIME__DLTHUB_TELEMETRY"] = "false"
    now = datetime.now(UTC)
    with duckdb.connect(state / "offers.duckdb", config={"autoinstall_known_extensions": False}) as database:
        database.execute("SET enable_progress_bar = false")
        destination = dlt.destinations.duckdb(database)
        pipeline = dlt.pipeline("bench", pipelines_dir=str(state / "dlt"), dataset_name="feed", destination=destination)
        pipeline.run(
            offers(file),
            table_name="offers",
            write_disposition={"disposition": "merge", "strategy": "scd2", "boundary_timestamp": now},
            loader_file_format="parquet",
        )
        counts = database.sql(COUNT, params={"at": now})
        print(json.dumps(dict(zip(counts.columns, counts.fetchall()[0], strict=True))))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
