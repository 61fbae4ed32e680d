"""A seeded, synthetic price list of electrical goods, day by day."""

import random
from collections.abc import Iterator
from typing import NamedTuple

BRANDS = ("ABB", "Schneider Electric", "Legrand", "IEK", "EKF", "КЭАЗ", "DKC", "Hager", "Wago", "Эра")
RATINGS = (6, 10, 16, 20, 25, 32, 40, 50, 63)
# Category, unit and the pattern of the name.
KINDS = (
    ("Автоматические выключатели", "шт", "Выключатель автоматический {a}P C{b} 4,5кА"),
    ("Кабель и провод", "м", "Кабель ВВГнг(А)-LS {a}х{b} ГОСТ"),
    ("Светильники", "шт", "Светильник LED {b}W {a}000K IP65"),
    ("Розетки и выключатели", "шт", 'Розетка {a}-местная "Classic" {b}А, белая'),
    ("Contactors & relays", "pcs", "Contactor {a}NO {b}A 230V AC"),
    ("Клеммы", "упак", "Клемма {a}-проводная {b} мм² (50 шт)"),
)


class Offer(NamedTuple):
    sku: str
    name: str
    brand: str
    mpn: str
    gtin: str
    category: str
    price: str
    currency: str
    stock: int
    unit: str


class Counts(NamedTuple):
    """What a tool must report for a day."""

    offers: int
    new: int
    price_changed: int
    stock_changed: int
    missing: int


class Feed:
    """Each day 2% of prices and 3% of stock levels change, 0.2% of offers go, as many come, and rows are shuffled."""

    def __init__(self, rows: int, day: int, seed: int) -> None:
        self._random = random.Random(seed)
        self._live: list[int] = []
        self._cents: list[int] = []
        self._stock: list[int] = []
        self._add(rows)
        self.counts = Counts(offers=rows, new=rows, price_changed=0, stock_changed=0, missing=0)
        for _ in range(day):
            self._pass_a_day(rows)
        self._random.shuffle(self._live)

    def __iter__(self) -> Iterator[Offer]:
        return map(self._offer, self._live)

    def _add(self, count: int) -> None:
        self._live.extend(range(len(self._cents), len(self._cents) + count))
        self._cents.extend(int(10 ** self._random.uniform(3, 7)) for _ in range(count))
        self._stock.extend(max(0, int(self._random.uniform(-100, 900))) for _ in range(count))

    def _pass_a_day(self, rows: int) -> None:
        gone = set(self._random.sample(self._live, rows // 500))
        self._live = [number for number in self._live if number not in gone]
        repriced = self._random.sample(self._live, rows // 50)
        restocked = self._random.sample(self._live, rows * 3 // 100)
        for number in repriced:
            step = max(1, int(self._cents[number] * self._random.uniform(0.01, 0.12)))
            self._cents[number] += self._random.choice((-step, step))
        for number in restocked:
            self._stock[number] = (self._stock[number] + self._random.randrange(1, 900)) % 900
        self._add(len(gone))
        self.counts = Counts(rows, len(gone), len(repriced), len(restocked), len(gone))

    def _offer(self, number: int) -> Offer:
        """All but price and stock follows from the offer's number."""
        mixed = number * 2654435761 % 2**32
        brand = BRANDS[(mixed >> 4) % len(BRANDS)]
        category, unit, pattern = KINDS[(mixed >> 9) % len(KINDS)]
        mpn = f"{mixed >> 16:04X}-{mixed & 0xFFFF:05d}"
        name = pattern.format(a=2 + (mixed >> 14) % 3, b=RATINGS[(mixed >> 18) % len(RATINGS)])
        digits = f"46{number * 7919 % 10**10:010d}"
        check_digit = -(sum(map(int, digits[::2])) + 3 * sum(map(int, digits[1::2]))) % 10
        whole, cents = divmod(self._cents[number], 100)
        return Offer(
            sku=f"EL-{number:08d}",
            name=f"{name} {brand} {mpn}",
            brand=brand,
            mpn=mpn,
            gtin=f"{digits}{check_digit}",
            category=category,
            price=f"{whole}.{cents:02d}",
            currency="RUB",
            stock=self._stock[number],
            unit=unit,
        )
