#!/usr/bin/env bash
# Checkpoints as the command line meets them: a stored one, a time limit, and a stranger's file.
# shellcheck source=tests/answers/common.sh
source "$(dirname "$0")/common.sh"
sample binary >binary.csv
job=(cv binary.csv --target binary --loss logistic --path-length 4 --path-ratio 0.05 --folds 3
    --tol 1e-12 -o m.h5 --json)
proxfit "${job[@]}" >whole.json

expect_whole_answer() {
    expect_same_fits whole.json 1e-11
    # shellcheck disable=SC2016
    expect_json stdout '.resumed and ([.cv.mean, $whole[0].cv.mean] | transpose |
        all(.[1] as $to | .[0] | close($to; 1e-5)))' --slurpfile whole whole.json
    [[ ! -e m.h5.ckpt ]] || fail "the checkpoint is still there"
}

# This job in fold 2, in format version 1, with a solver state that no release can use.
cp "$HERE/data/version-1.ckpt" m.h5.ckpt
expect_exit 0 proxfit info m.h5.ckpt --json
expect_json stdout '.fold == 2 and .folds == 3'
expect_exit 0 proxfit "${job[@]}"
expect_whole_answer

# A limit that is over at once still lets each run get somewhere.
expect_error 75 'before the time limit' proxfit "${job[@]}" --time-limit 0.000001s
before=$(jq .iterations stdout)
expect_error 75 'before the time limit' proxfit_on 2 "${job[@]}" --time-limit 0.000001s
expect_json stdout ".status == \"stopped\" and .iterations > $before"
expect_exit 0 proxfit "${job[@]}"
expect_whole_answer

cp m.h5 m.h5.ckpt
expect_error 1 'm.h5.ckpt is not a checkpoint.*--restart' proxfit "${job[@]}"
expect_same_file m.h5 m.h5.ckpt
expect_exit 0 proxfit "${job[@]}" --restart
expect_json stdout '.resumed | not'
