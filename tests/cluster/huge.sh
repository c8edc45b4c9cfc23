#!/bin/bash
# One rank holds more than 2^31 non-zeros and agrees with two ranks that each hold fewer.
# shellcheck source=tests/cluster/common.sh
source "$(dirname "$0")/common.sh"
[[ -n ${PROXFIT_HUGE_TEST:-} ]] || skip "set PROXFIT_HUGE_TEST=1; needs 12 GB of memory and of disk"
TEST_TIMEOUT=1500

proxfit generate --loss squared --rows 2300000 --features 50000 --density 0.02 --values binary \
    -o data.h5 --json >data.json
expect_json data.json '.entries > 1.05 * pow(2; 31)'

fit=(fit data.h5 --loss squared --path-length 2 --path-ratio 0.7 --tol 1e-9 --json)
proxfit "${fit[@]}" -o one.h5 >one.json
proxfit_on 2 "${fit[@]}" -o two.h5 >two.json
# shellcheck disable=SC2016
expect_json one.json '.status == "converged" and .rows == 2300000 and (.fits[1] |
    .nonzeros > 10 and .nonzeros == $two[0].fits[1].nonzeros and
    (.objective | close($two[0].fits[1].objective; 1e-8)))' --slurpfile two two.json
jq -c . data.json one.json two.json
