#!/bin/bash
# A model written by release 0.1.0 must open, and predict the same, in every later one.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"

stored=$HERE/data/model-v1.h5
proxfit info "$stored" --json >info.json
expect_json info.json '.loss == "logistic" and .positive == "no" and .fits == 2 and .cv.folds == 2'
proxfit predict "$stored" "$HERE/data/model-v1.csv" --at last >predicted.csv
expect_equal "$(head -1 predicted.csv)" probability_no
expect_same_numbers <(tail -n +2 predicted.csv) "$HERE/data/model-v1.expected" 1e-14
proxfit verify "$stored" "$HERE/data/model-v1.csv" --at last --json >verify.json
expect_json verify.json .optimal

h5dump -d /classes "$stored" | tr -d '\n' >classes.txt
expect_match '"no[^"]*", "yes"' classes.txt

head -c 3000 "$stored" >cut.h5
expect_error 1 'cut.h5' proxfit coef cut.h5
proxfit generate --loss squared --rows 5 --features 2 -o data.h5 --quiet
expect_error 1 'not a proxfit model' proxfit coef data.h5
