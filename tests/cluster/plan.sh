#!/bin/bash
# `plan` counts a rank's share.
# shellcheck source=tests/cluster/common.sh
source "$(dirname "$0")/common.sh"

make_data
proxfit plan data.h5 --loss logistic --json >one.json
expect_json one.json '.rows == 3000 and .features == 60 and .ranks == 1 and
    .bytes.data == 3000 * 61 * 8 and .bytes.rank > .bytes.data'
proxfit plan data.h5 --loss logistic --nodes 3 --ranks-per-node 2 --json >six.json
# shellcheck disable=SC2016
expect_json six.json '.ranks == 6 and .bytes.data == 500 * 61 * 8 and
    (.bytes.rank as $rank | .bytes.node | near(2 * $rank; 2))'
expect_error 2 '--classes' proxfit plan data.h5 --loss multinomial
expect_error 1 'absent.h5' proxfit plan absent.h5 --loss logistic

# grows_by LEAST MOST OPTIONS MORE_OPTIONS: what those add to a rank, in MB.
proxfit generate --loss squared --rows 400 --features 10000 -o wide.h5 --quiet
proxfit generate --loss squared --rows 200000 --features 1 -o tall.h5 --quiet
grows_by() {
    local before after
    read -ra before <<<"$3"
    read -ra after <<<"$4"
    proxfit plan "${before[@]}" --loss squared --json >before.json
    proxfit plan "${before[@]}" "${after[@]}" --loss squared --json >after.json
    # shellcheck disable=SC2016
    expect_json after.json "(.bytes.rank - \$was[0].bytes.rank) / 1e6 | . >= $1 and . <= $2" \
        --slurpfile was before.json
}
# A ridge fit keeps 12 bytes a feature, and --fold-predictions keeps each fold's fits too.
grows_by 107 109 'wide.h5 --penalty ridge' '--path-length 1000'
grows_by 47 49 'wide.h5 --penalty ridge --folds 4' '--fold-predictions out.csv'
grows_by 5 10 tall.h5 --cv
# A long path on wide rows reads a copy with one byte an entry.
grows_by 4 5 'wide.h5 --path-length 2' '--path-length 20'

# The fits count towards a refusal too.
ridge=(fit wide.h5 --loss squared --penalty ridge -o model.h5 --quiet)
PROXFIT_MEMORY=200000000 proxfit "${ridge[@]}" --path-length 2
PROXFIT_MEMORY=200000000 expect_error 1 'does not fit in memory' \
    proxfit "${ridge[@]}" --path-length 10000
