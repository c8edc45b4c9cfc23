#!/bin/bash
# Compressed files, stdin and pipes give the plain file's rows; damage is an error.
# shellcheck source=tests/support/lib.sh
source "$(dirname "$0")/../support/lib.sh"

proxfit generate --loss squared --rows 6000 --features 10 -o plain.csv --quiet >/dev/null

# same_rows RANKS ARGUMENTS...
same_rows() {
    proxfit_on "$1" convert "${@:2}" -o out.csv --quiet >/dev/null
    expect_same_file out.csv plain.csv
}

for codec in gzip bzip2 xz zstd; do
    hash "$codec" || skip "$codec is not installed"
    { head -2000 plain.csv | "$codec" -1; tail -n +2001 plain.csv | "$codec" -1; } >packed
    same_rows 1 packed
    same_rows 1 - <packed

    head -c -3 packed >short
    expect_error 1 "short is (truncated|damaged).*$codec" proxfit convert short -o none.h5
    cp packed damaged
    printf 'XXXX' | dd of=damaged bs=1 seek=$(($(wc -c <packed) - 5000)) conv=notrunc status=none
    expect_exit 1 proxfit convert damaged -o none.h5
done
xz -1 -T2 --block-size=50000 <plain.csv >blocks
same_rows 1 blocks --threads 2
head -c -20000 blocks >short-blocks
expect_error 1 "truncated" proxfit convert short-blocks -o none.h5 --threads 2
same_rows 3 packed
expect_error 1 "short is truncated" proxfit_on 2 convert short -o none.h5
[[ ! -e none.h5 ]] || fail "a failed conversion left a file"

split -l 2500 plain.csv part-
gzip part-ab
same_rows 2 part-aa part-ab.gz part-ac
same_rows 1 <(cat plain.csv)
expect_error 1 "one rank only" proxfit_on 2 convert - -o none.h5 <plain.csv

expect_exit 2 proxfit convert plain.csv -o plain.csv
expect_error 2 "compress it afterwards" proxfit convert plain.csv -o out.csv.gz

proxfit info packed --json >info.json
expect_json info.json '.rows == 6000 and .features == 10 and .compression == "zstd" and (.estimated | not)'
