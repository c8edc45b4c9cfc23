#!/bin/bash
# Runs the worked example, which must recover the rates that its data was drawn with.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"

ln -s "$SOURCE_DIR/docs" docs
mpirun() { launch "$2" "$PROXFIT" "${@:4}"; }
code_blocks sh example.md >steps.sh
# shellcheck source=/dev/null
source steps.sh >shown.txt

proxfit coef claims.h5 --json | jq '[.features, .coefficients] | transpose | map({(.[0]): .[1]}) | add' >rates.json
expect_json rates.json '(.age | near(-0.02; 0.003)) and (."region=city" | near(0.4; 0.1))
    and (."vehicle=sports" | near(0.7; 0.1)) and (."colour=red" | near(0; 0.05))'
expect_equal "$(wc -l <expected-claims.csv)" "$(wc -l <test.csv)"
expect_match '</html>' claims.html
