#!/bin/bash
# A disk that is full or read-only gives a clear message and harms no model or checkpoint.
# shellcheck source=tests/cluster/common.sh
source "$(dirname "$0")/common.sh"
in_namespaces --map-root-user --mount

mkdir disk
mount -t tmpfs -o size=2m tmpfs disk || skip "cannot mount a small disk"
at_exit 'umount disk'
# fill_disk KIB: leaves that much free.
fill_disk() {
    cat /dev/zero >disk/filler 2>/dev/null || true
    truncate --size="-$1K" disk/filler
}

make_data
job=(cv data.h5 --loss logistic --folds 2 --path-length 4 --path-ratio 0.1 --threads 1)
for ranks in 1 2; do
    total=$(proxfit_on $ranks "${job[@]}" -o reference.h5 --json --quiet | jq .iterations)
    rm -f disk/*
    expect_exit 3 proxfit_on $ranks "${job[@]}" --max-iter $((total / 2)) -o disk/model.h5
    cp disk/model.h5 disk/model.h5.ckpt .

    for free in 0 4 8; do
        fill_disk $free
        expect_exit 1 proxfit_on $ranks "${job[@]}" --checkpoint-every 0 -o disk/model.h5
        expect_match 'disk/model.h5.*No space left' stderr
        expect_same_file disk/model.h5 model.h5
        expect_same_file disk/model.h5.ckpt model.h5.ckpt
        expect_equal "$(partial_files disk)" 0
    done

    # With room for the model elsewhere the fit goes on, and says that it is unprotected.
    expect_exit 0 proxfit_on $ranks "${job[@]}" --checkpoint-every 0 --checkpoint disk/new.ckpt \
        -o elsewhere.h5
    expect_match 'disk/new.ckpt.*No space left' stderr
    expect_same_answer elsewhere.h5 reference.h5

    # Found before the data is read: here there is none.
    rm disk/filler
    mount -o remount,bind,ro disk
    expect_error 1 'disk/model.h5.*Read-only' \
        proxfit_on $ranks fit absent.h5 --loss squared -o disk/model.h5
    expect_error 1 'disk/x.ckpt.*Read-only' \
        proxfit_on $ranks fit absent.h5 --loss squared -o x.h5 --checkpoint disk/x.ckpt
    mount -o remount,bind,rw disk

    proxfit_on $ranks "${job[@]}" -o disk/model.h5 --json --quiet >result.json
    expect_json result.json .resumed
    expect_same_answer disk/model.h5 reference.h5
done
