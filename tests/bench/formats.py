"""Writes a feed in each format that Offerline reads."""

import csv
import gzip
import json
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, TextIO
from xml.sax.saxutils import escape

import xlsxwriter  # type: ignore[import-untyped]

from feed import KINDS, Counts, Feed, Offer

Writer = Callable[[Feed, Path], None]


class Format(NamedTuple):
    file_name: str
    write: Writer
    has_prices: bool = True
    has_stock: bool = True


def as_text(lines: Callable[[Feed], Iterable[str]]) -> Writer:
    def write(feed: Feed, path: Path) -> None:
        with path.open("w", encoding="utf-8", newline="") as file:
            file.writelines(f"{line}\n" for line in lines(feed))

    return write


def escaped(feed: Feed) -> Iterator[Offer]:
    return (offer._replace(name=escape(offer.name), category=escape(offer.category)) for offer in feed)


def put_csv(feed: Feed, file: TextIO) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(Offer._fields)
    writer.writerows(feed)


def write_csv(feed: Feed, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        put_csv(feed, file)


def write_gzip(feed: Feed, path: Path) -> None:
    with gzip.open(path, "wt", compresslevel=6, encoding="utf-8", newline="") as file:
        put_csv(feed, file)


def write_zip(feed: Feed, path: Path) -> None:
    member = path.with_name("prices.csv")
    write_csv(feed, member)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(member, member.name)
    member.unlink()


def write_xlsx(feed: Feed, path: Path) -> None:
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, Offer._fields)
        for row, offer in enumerate(feed, 1):
            sheet.write_row(row, 0, {**offer._asdict(), "price": float(offer.price)}.values())


def write_shopify(feed: Feed, path: Path) -> None:
    header = "Handle,Title,Vendor,Type,Option1 Name,Option1 Value,Variant SKU,Variant Inventory Qty,Variant Price"
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(f"{header},Variant Barcode\n")
        csv.writer(file, lineterminator="\n").writerows(
            (o.sku.lower(), o.name, o.brand, o.category, "Title", "Default Title", o.sku, o.stock, o.price, o.gtin)
            for o in feed
        )


def write_woocommerce(feed: Feed, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write("ID,Type,SKU,Name,Published,In stock?,Stock,Sale price,Regular price,Categories,Parent\n")
        csv.writer(file, lineterminator="\n").writerows(
            (int(o.sku[3:]) + 1, "simple", o.sku, o.name, 1, int(o.stock > 0), o.stock, "", o.price, o.category, "")
            for o in feed
        )


def json_lines(feed: Feed) -> Iterator[str]:
    return (json.dumps(offer._asdict(), ensure_ascii=False) for offer in feed)


def json_document(feed: Feed) -> Iterator[str]:
    yield '{"products": ['
    yield from (f",{line}" if index else line for index, line in enumerate(json_lines(feed)))
    yield "]}"


def plain_xml(feed: Feed) -> Iterator[str]:
    yield "<products>"
    for offer in escaped(feed):
        yield f"<product>{''.join(f'<{name}>{value}</{name}>' for name, value in offer._asdict().items())}</product>"
    yield "</products>"


def yml(feed: Feed) -> Iterator[str]:
    ids = {escape(category): number for number, (category, _, _) in enumerate(KINDS, 1)}
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<yml_catalog><shop><categories>'
    yield from (f'<category id="{number}">{name}</category>' for name, number in ids.items())
    yield "</categories><offers>"
    for o in escaped(feed):
        yield (
            f'<offer id="{o.sku}" available="{str(o.stock > 0).lower()}"><name>{o.name}</name>'
            f"<vendor>{o.brand}</vendor><vendorCode>{o.mpn}</vendorCode><barcode>{o.gtin}</barcode>"
            f"<categoryId>{ids[o.category]}</categoryId><price>{o.price}</price><currencyId>{o.currency}</currencyId>"
            f'<count>{o.stock}</count><param name="unit">{o.unit}</param></offer>'
        )
    yield "</offers></shop></yml_catalog>"


def google(feed: Feed) -> Iterator[str]:
    yield '<rss version="2.0" xmlns:g="http://base.google.com/ns/1.0"><channel>'
    for o in escaped(feed):
        yield (
            f"<item><g:id>{o.sku}</g:id><title>{o.name}</title><g:brand>{o.brand}</g:brand><g:mpn>{o.mpn}</g:mpn>"
            f"<g:gtin>{o.gtin}</g:gtin><g:product_type>{o.category}</g:product_type>"
            f"<g:price>{o.price} {o.currency}</g:price><g:quantity>{o.stock}</g:quantity></item>"
        )
    yield "</channel></rss>"


def bmecat(feed: Feed) -> Iterator[str]:
    yield '<BMECAT version="2005"><HEADER><CATALOG><CURRENCY>RUB</CURRENCY></CATALOG></HEADER><T_NEW_CATALOG>'
    for o in escaped(feed):
        yield (
            f"<PRODUCT><SUPPLIER_PID>{o.sku}</SUPPLIER_PID><PRODUCT_DETAILS>"
            f'<DESCRIPTION_SHORT>{o.name}</DESCRIPTION_SHORT><INTERNATIONAL_PID type="gtin">{o.gtin}'
            f"</INTERNATIONAL_PID><MANUFACTURER_PID>{o.mpn}</MANUFACTURER_PID>"
            f"<MANUFACTURER_NAME>{o.brand}</MANUFACTURER_NAME></PRODUCT_DETAILS>"
            f'<PRODUCT_PRICE_DETAILS><PRODUCT_PRICE price_type="net_customer"><PRICE_AMOUNT>{o.price}</PRICE_AMOUNT>'
            "</PRODUCT_PRICE></PRODUCT_PRICE_DETAILS></PRODUCT>"
        )
    yield "</T_NEW_CATALOG></BMECAT>"


def commerceml(feed: Feed) -> Iterator[str]:
    yield '<КоммерческаяИнформация ВерсияСхемы="2.07"><Каталог><Товары>'
    for o in escaped(feed):
        yield (
            f"<Товар><Ид>id-{o.sku}</Ид><Артикул>{o.sku}</Артикул><Штрихкод>{o.gtin}</Штрихкод>"
            f"<Наименование>{o.name}</Наименование><БазоваяЕдиница>{o.unit}</БазоваяЕдиница></Товар>"
        )
    yield "</Товары></Каталог><ПакетПредложений><Предложения>"
    for o in feed:
        yield (
            f"<Предложение><Ид>id-{o.sku}</Ид><Цены><Цена><ЦенаЗаЕдиницу>{o.price}</ЦенаЗаЕдиницу>"
            f"<Валюта>{o.currency}</Валюта></Цена></Цены><Количество>{o.stock}</Количество></Предложение>"
        )
    yield "</Предложения></ПакетПредложений></КоммерческаяИнформация>"


def pricat(feed: Feed) -> Iterator[str]:
    yield "UNB+UNOY:4+SELLER+BUYER+20260301:0900+1'UNH+1+PRICAT:D:01B:UN'BGM+9+1+9'CUX+2:RUB:8'"
    for line, o in enumerate(feed, 1):
        yield f"LIN+{line}+1+{o.gtin}:SRV'PIA+5+{o.sku}:SA+{o.mpn}:MF'IMD+F++:::{o.name}'PRI+AAA:{o.price}'"
    yield f"UNT+{4 * feed.counts.offers + 4}+1'UNZ+1+1'"


def x12(kind: str, header: str, detail: Callable[[Offer], str]) -> Writer:
    def lines(feed: Feed) -> Iterator[str]:
        yield "ISA*00*          *00*          *ZZ*SELLER         *ZZ*BUYER          *260301*0900*U*00401*1*0*P*>~"
        yield f"GS*SC*SELLER*BUYER*20260301*0900*1*X*004010~ST*{kind}*1~{header}~CUR*SE*RUB~"
        for line, o in enumerate(feed, 1):
            yield f"LIN*{line}*VN*{o.sku}*EN*{o.gtin}*MG*{o.mpn}~PID*F*08***{o.name}~{detail(o)}~"
        yield f"CTT*{feed.counts.offers}~SE*{3 * feed.counts.offers + 5}*1~GE*1*1~IEA*1*1~"

    return as_text(lines)


def datanorm(feed: Feed) -> Iterator[str]:
    yield f"V 010326{'Price list':115}04RUB"
    for o in feed:
        yield f"A;N;{o.sku};00;{o.name[:40]};{o.name[40:]};2;0;{o.unit};{o.price.replace('.', '')}; ; ; ;"
        yield f"B;N;{o.sku}; ; ; ;0;0;0;{o.gtin}; ; ;0;0; ; ;"


FORMATS = {
    "csv": Format("prices.csv", write_csv),
    "gzip": Format("prices.csv.gz", write_gzip),
    "zip": Format("prices.zip", write_zip),
    "xlsx": Format("prices.xlsx", write_xlsx),
    "json": Format("prices.json", as_text(json_document)),
    "jsonl": Format("prices.jsonl", as_text(json_lines)),
    "xml": Format("prices.xml", as_text(plain_xml)),
    "shopify": Format("products.csv", write_shopify),
    "woocommerce": Format("products.csv", write_woocommerce),
    "yml": Format("yml.xml", as_text(yml)),
    "google": Format("google.xml", as_text(google)),
    "commerceml": Format("offers.xml", as_text(commerceml)),
    "bmecat": Format("bmecat.xml", as_text(bmecat), has_stock=False),
    "pricat": Format("pricat.edi", as_text(pricat), has_stock=False),
    "x12-832": Format("832.edi", x12("832", "BCT*PC", lambda o: f"CTP**NET*{o.price}"), has_stock=False),
    "x12-846": Format("846.edi", x12("846", "BIA*00*DD", lambda o: f"QTY*33*{o.stock}*EA"), has_prices=False),
    "datanorm": Format("DATANORM.001", as_text(datanorm), has_stock=False),
}


def write_day(name: str, rows: int, day: int, seed: int, folder: Path) -> tuple[Path, Counts]:
    """Returns the file, and the counts that a reader of it must report."""
    form, feed = FORMATS[name], Feed(rows, day, seed)
    path = folder / f"day-{day}" / form.file_name
    path.parent.mkdir()
    form.write(feed, path)
    return path, feed.counts._replace(
        price_changed=feed.counts.price_changed if form.has_prices else 0,
        stock_changed=feed.counts.stock_changed if form.has_stock else 0,
    )
