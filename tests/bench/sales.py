"""Fetches a full page of Wildberries orders from a loopback server, and takes the binary's memory and CPU."""

import argparse
import base64
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from datetime import datetime, timedelta, timezone
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

from measure import Cost

MAX_PEAK_MB = 256
DAYS = 80
MOSCOW = timezone(timedelta(hours=3))


def gtin(article: int) -> str:
    # Counted from 1, since a GTIN of only zeros after its prefix is a placeholder and links nothing.
    digits = f"460{article + 1:09}"
    return digits + str(-sum(int(digit) * (3 if place % 2 else 1) for place, digit in enumerate(digits)) % 10)


def order(rng: random.Random, at: datetime, articles: int) -> dict[str, object]:
    """Has all 27 fields of the contract."""
    article, price = rng.randrange(articles), rng.randrange(200, 9000)
    return {
        "date": f"{at:%Y-%m-%dT%H:%M:%S}",
        "lastChangeDate": f"{at + timedelta(minutes=20):%Y-%m-%dT%H:%M:%S}",
        "warehouseName": rng.choice(["Коледино", "Электросталь", "Невинномысск"]),
        "warehouseType": "Склад WB",
        "countryName": "Россия",
        "oblastOkrugName": "Центральный федеральный округ",
        "regionName": rng.choice(["Московская область", "Тверская область", "Ярославская область"]),
        "supplierArticle": f"ART-{article}",
        "nmId": 100_000_000 + article,
        "barcode": gtin(article),
        "category": "Электрика",
        "subject": "Выключатели автоматические",
        "brand": "Норд",
        "techSize": "0",
        "incomeID": rng.randrange(10**8),
        "isSupply": False,
        "isRealization": True,
        "totalPrice": price,
        "discountPercent": 25,
        "spp": 20,
        "finishedPrice": round(price * 0.6, 2),
        "priceWithDisc": price * 0.75,
        "isCancel": False,
        "cancelDate": "0001-01-01T00:00:00",
        "sticker": str(rng.randrange(10**11)),
        "gNumber": str(rng.randrange(10**20)),
        "srid": f"{rng.getrandbits(128):032x}.0.0",
    }


def write_page(path: Path, rows: int, articles: int, seed: int) -> None:
    """Row by row, since a child's peak memory starts at its parent's."""
    rng, start = random.Random(seed), datetime.now(MOSCOW) - timedelta(days=DAYS + 1)
    with path.open("w", encoding="utf-8") as page:
        for number in range(rows):
            row = order(rng, start + timedelta(days=DAYS) * number / rows, articles)
            page.write(("," if number else "[") + json.dumps(row, ensure_ascii=False, separators=(",", ":")))
        page.write("]")


def serve(page: Path) -> HTTPServer:
    """The first load asks from a bare date and gets the page. Every other call finds nothing."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            url = urlsplit(self.path)
            is_first_load = url.path.endswith("/orders") and "T" not in parse_qs(url.query)["dateFrom"][0]
            self.send_response(200)
            self.send_header("content-length", str(page.stat().st_size if is_first_load else 2))
            self.end_headers()
            if not is_first_load:
                self.wfile.write(b"[]")
                return
            with page.open("rb") as body:
                shutil.copyfileobj(body, self.wfile)

        def log_message(self, format: str, *args: object) -> None:
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def run(binary: Path, folder: Path, *arguments: str) -> tuple[Any, Cost]:
    claims = base64.urlsafe_b64encode(json.dumps({"acc": 3}).encode()).decode().rstrip("=")
    environment = {
        **os.environ,
        "OFFERLINE_ALLOWED_HOSTS": "127.0.0.1",
        "OFFERLINE_SECRET_default/shop": f"e30.{claims}.x",
    }
    command = [str(binary), "--data", "data", "--json", *arguments]
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE) as child:
        assert child.stdout is not None
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"{' '.join(arguments)} answered {output[:600].decode(errors='replace')}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return json.loads(output), Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, peak_bytes / 2**20)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=80_000)
    parser.add_argument("--articles", type=int, default=5_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    binary = Path(os.environ["OFFERLINE"]).resolve()
    with tempfile.TemporaryDirectory(prefix="offerline-bench-") as name:
        folder = Path(name)
        page = folder / "orders.json"
        write_page(page, options.rows, options.articles, options.seed)
        server = serve(page)
        (folder / "offerline.toml").write_text(
            "[tenants.default.credentials.shop]\n"
            '[tenants.default.sources.wb]\nconnector = "wildberries"\ncredentials = ["shop"]\n'
            f'settings.base_url = "http://127.0.0.1:{server.server_port}"\n'
        )
        run(binary, folder, "apply")
        _, fetch = run(binary, folder, "refresh", "wb")
        server.shutdown()
        prices = "".join(f"S{n},{gtin(n)},Breaker {n},{100 + n},RUB\n" for n in range(options.articles))
        (folder / "prices.csv").write_text("sku,gtin,name,price,currency\n" + prices)
        run(binary, folder, "ingest", "prices.csv", "--source", "supplier")
        answer, report = run(binary, folder, "sales")
        # The price list came after the orders, so each line has a product and no price on its day.
        if answer["total"]["orders"]["count"] != options.rows or {it["no_cost"] for it in answer["lines"]} != {
            "no_price"
        }:
            sys.exit(f"the report is wrong: {answer['total']}, {answer['lines'][:1]}")
        print(f"{options.rows:,} rows, {page.stat().st_size / 2**20:.0f} MB; {len(answer['lines']):,} report lines\n")
    print("| Command | CPU s | Wall s | Peak MB |\n|---|---|---|---|")
    for command, cost in [("refresh", fetch), ("sales --json", report)]:
        print(f"| `{command}` | {cost.cpu_secs:.2f} | {cost.wall_secs:.2f} | {cost.peak_mb:.0f} |")
    if fetch.peak_mb >= MAX_PEAK_MB:
        sys.exit(f"the page took {fetch.peak_mb:.0f} MB, and the limit is {MAX_PEAK_MB}")


if __name__ == "__main__":
    main()
