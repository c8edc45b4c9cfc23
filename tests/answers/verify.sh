#!/usr/bin/env bash
# `verify` tells optimal from not, and a unique optimum from one of many.
# shellcheck source=tests/answers/common.sh
source "$(dirname "$0")/common.sh"
sample real >real.csv
sample class >class.csv
awk -F, '{ print $0 "," (NR == 1 ? "twin" : $2) }' real.csv >twins.csv
squared=(--target real --loss squared --tol 1e-12)

# unique true|false DATA OPTIONS...
unique() {
    fit "${@:2}"
    expect_exit 0 proxfit verify m.h5 "$2" --json
    expect_json stdout ".optimal and .unique == $1"
}

printf 'feature,group\nx1,a\ntwin,a\n' >group.csv
unique true real.csv "${squared[@]}" --penalty none
unique true real.csv "${squared[@]}" --lambda 0.05
unique true real.csv "${squared[@]}" --penalty none --constraint simplex
unique true class.csv --target class --loss multinomial --penalty none
unique false twins.csv "${squared[@]}" --penalty none
unique false twins.csv "${squared[@]}" --lambda 0.01
unique true twins.csv "${squared[@]}" --lambda 0.01 --penalty elastic-net
unique true twins.csv "${squared[@]}" --penalty none --constraint l2-ball:0.2

# A group's norm prefers equal twins. The model keeps the groups, so the table may go.
fit twins.csv "${squared[@]}" --lambda 0.01 --feature-table group.csv
rm group.csv
expect_exit 0 proxfit verify m.h5 twins.csv --json
expect_json stdout '.optimal and .unique and .same_data'
head -50 twins.csv >other.csv
expect_exit 3 proxfit verify m.h5 other.csv --json
expect_json stdout '(.optimal or .same_data | not) and .gap > 1e-3'
