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
