"""with_duckdb.py STATE FILE: the job in hand-written SQL, with current offers and a history in one database."""

import json
import sys
from pathlib import Path

import duckdb

LOAD = """
    CREATE TEMP TABLE feed AS FROM read_csv(?, header = true, all_varchar = true,
        types = {'price': 'DECIMAL(18,2)', 'stock': 'INTEGER'})"""
APPLY = """
    BEGIN;
    CREATE TABLE IF NOT EXISTS offers AS FROM feed LIMIT 0;
    CREATE TEMP TABLE changes AS
        SELECT sku, now()::TIMESTAMP AS seen_at, f.price, f.stock,
               o.sku IS NULL AS is_new, f.sku IS NULL AS missing,
               o.sku = f.sku AND o.price IS DISTINCT FROM f.price AS price_changed,
               o.sku = f.sku AND o.stock IS DISTINCT FROM f.stock AS stock_changed
        FROM feed f FULL JOIN offers o USING (sku)
        WHERE is_new OR missing OR price_changed OR stock_changed;
    CREATE TABLE IF NOT EXISTS history AS FROM changes LIMIT 0;
    INSERT INTO history FROM changes;
    DELETE FROM offers WHERE sku IN (SELECT sku FROM changes);
    INSERT INTO offers FROM feed SEMI JOIN changes USING (sku);
    COMMIT;"""
COUNT = """
    SELECT (SELECT count(*) FROM feed) AS offers, count(*) FILTER (is_new) AS "new",
           count(*) FILTER (price_changed) AS price_changed, count(*) FILTER (stock_changed) AS stock_changed,
           count(*) FILTER (missing) AS missing
    FROM changes"""


def main(state: Path, file: Path) -> None:
    with duckdb.connect(state / "offers.duckdb", config={"autoinstall_known_extensions": False}) as database:
        database.execute("SET enable_progress_bar = false")
        database.execute(LOAD, [str(file)])
        database.execute(APPLY)
        counts = database.sql(COUNT)
        print(json.dumps(dict(zip(counts.columns, counts.fetchall()[0], strict=True))))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
