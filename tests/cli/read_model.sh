#!/bin/bash
# read_model.sh python|r: the docs' code reads the coefficients that coef prints.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"

if [[ $1 == python ]]; then
    at=min
    for interpreter in $(type -ap python3) none; do
        [[ $interpreter != none ]] || skip "no Python has h5py and SciPy"
        ! "$interpreter" -c 'import h5py, scipy' 2>/dev/null || break
    done
else
    Rscript -e 'library(rhdf5); library(Matrix)' &>/dev/null || skip "R lacks rhdf5 or Matrix"
    interpreter=Rscript at=last
fi
code_blocks "$1" model-file.md >script
for loss in squared multinomial; do
    proxfit generate --loss $loss --rows 200 --features 8 -o d.csv --quiet
    proxfit cv d.csv --target y --loss $loss --path-length 10 --folds 3 -o model.h5 --quiet
    "$interpreter" script >theirs.txt
    proxfit coef model.h5 --at $at --json |
        jq '.intercept, .coefficients[] | [.] | flatten' | jq -s '.[0][], .[1:][][0]' >ours.txt
    expect_same_numbers theirs.txt ours.txt 1e-14
done
