#!/bin/sh
# Two days of files from two made-up suppliers: what changed, who is cheapest, and what an order would cost.
set -eu

examples=$(dirname "$0")
binary=${OFFERLINE:-offerline}
data=${DEMO_DATA:-.demo}

offerline() {
    printf '\n$ offerline %s\n' "$*"
    "$binary" --data "$data" "$@"
}

if [ -e "$data/.made-by-the-demo" ]; then
    rm -r "$data"
fi
mkdir "$data"
touch "$data/.made-by-the-demo"

offerline apply "$examples/offerline.toml"
offerline ingest "$examples/nordlicht_2026-03-02.csv"
offerline ingest "$examples/brightwire_2026-03-02.xml"
offerline ingest "$examples/brightwire_2026-03-03.xml"
offerline ingest "$examples/nordlicht_2026-03-03.csv"
offerline runs show last
offerline history 001010
offerline compare
offerline catalogue import "$examples/our-articles.csv"
offerline discounts import "$examples/discounts.csv"
offerline quote "$examples/order.csv"

printf '\nThe data is in %s. Try: %s --data %s runs\n' "$data" "$binary" "$data"
