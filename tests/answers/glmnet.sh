#!/usr/bin/env bash
# Paths and cross-validation curves against glmnet's, from data/glmnet.json.
# shellcheck disable=SC2016
# shellcheck source=tests/answers/common.sh
source "$(dirname "$0")/common.sh"

jq -c '.[]' "$HERE/data/glmnet.json" >cases
mapfile -t cases <cases
expect_equal ${#cases[@]} 9
for i in "${!cases[@]}"; do
    read -ra options < <(jq -r .options <<<"${cases[i]}")
    RANKS=$((i % 8 == 0 ? 3 : 1)) COMMAND=cv \
        fit "$HERE/data/$(jq -r .data <<<"${cases[i]}")" "${options[@]}" --tol 1e-13 --threads 1
    expect_json stdout '
        def matches($values; $tol): length == ($values | length) and
            ([., $values] | transpose | all(.[1] as $to | .[0] | close($to; $tol)));
        ([.fits[].lambda] | matches($want.lambda; 1e-7)) and
        ([.fits[].objective] | matches($want.objective; 1e-7)) and
        (.cv.mean | matches($want.mean; 1e-5)) and (.cv.se | matches($want.se; 1e-4)) and
        ([.cv.lambda_min, .cv.lambda_1se] | matches($want.chosen; 1e-7))' --argjson want "${cases[i]}"
done
