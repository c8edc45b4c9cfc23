#!/bin/bash
# A cut or corrupted checkpoint or model gives one clear error or the right result.
# shellcheck source=tests/cluster/common.sh
source "$(dirname "$0")/common.sh"

make_data
job=(cv data.h5 --loss logistic --folds 2 --path-length 3 --path-ratio 0.1 --threads 1 --quiet)
total=$(proxfit "${job[@]}" -o reference.h5 --json | jq .iterations)
expect_exit 3 proxfit "${job[@]}" --max-iter $((total - 2)) -o sound.h5
proxfit coef reference.h5 --format csv >reference.csv

random_below() { drawn=$(((RANDOM << 15 | RANDOM) % $1)); }

# flip SOURCE COPY
flip() {
    local byte
    cp "$1" "$2"
    random_below $((8 * $(stat --format=%s "$1")))
    byte=$(od -An -tu1 -j $((drawn / 8)) -N 1 "$1")
    printf '%b' "\\0$(printf %o $((byte ^ 1 << drawn % 8)))" |
        dd of="$2" bs=1 seek=$((drawn / 8)) conv=notrunc status=none
}

# refused_or_ran FILE COMMAND...: true if it ran; a refusal must name the file and leave it alone.
refused=0 harmless=0
refused_or_ran() {
    local status=0
    cp "$1" before
    "${@:2}" >stdout 2>stderr || status=$?
    ((status != 0)) || { harmless=$((harmless + 1)) && return 0; }
    ((status == 1)) || fail "exit $status with bit $drawn flipped: $(cat stderr)"
    expect_equal "$(wc -l <stderr) $(grep -cF "$1" stderr)" "1 1"
    expect_same_file "$1" before
    refused=$((refused + 1))
    return 1
}

for ((round = $(amount 15 1000); round > 0; round--)); do
    rm -f model.h5
    flip sound.h5.ckpt model.h5.ckpt
    if refused_or_ran model.h5.ckpt proxfit "${job[@]}" -o model.h5; then
        expect_same_answer model.h5 reference.h5
    fi
    flip reference.h5 flipped.h5
    if refused_or_ran flipped.h5 proxfit coef flipped.h5 --format csv; then
        expect_same_file stdout reference.csv
    fi
done
((refused > 0)) || fail "no flip was noticed"
echo "$refused flips refused, $harmless harmless"

size=$(stat --format=%s sound.h5.ckpt)
cp reference.h5 model.h5
for length in 0 40 $((size / 2)) $((size - 1)); do
    head -c $length sound.h5.ckpt >model.h5.ckpt
    expect_error 1 'model.h5.ckpt.*--restart' proxfit_on $((1 + length % 3)) "${job[@]}" -o model.h5
    expect_error 1 model.h5.ckpt proxfit info model.h5.ckpt
    expect_same_file model.h5 reference.h5
done
proxfit "${job[@]}" -o model.h5 --restart
expect_same_answer model.h5 reference.h5
