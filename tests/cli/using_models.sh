#!/bin/bash
# predict, score, coef, verify and info, against answers worked out apart from them.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"

# The group means are 2 and 7, so the residuals are -1 1 -2 2.
printf 'y,x\n1,0\n3,0\n5,1\n9,1\n' >line.csv
proxfit fit line.csv --target y --loss squared --penalty none --standard-errors -o line.h5 --quiet
proxfit score line.h5 line.csv --json >score.json
expect_json score.json '.rows == 4 and (.deviance | close(10; 1e-9)) and (.mae | close(1.5; 1e-6))
    and (.rmse | close(2.5 | sqrt; 1e-9)) and (.r2 | close(1 - 10 / 35; 1e-9))'
proxfit coef line.h5 >coef.csv
expect_equal "$(cut -d, -f1 coef.csv | xargs)" 'feature (intercept) x'
expect_same_numbers <(tail -n +2 coef.csv | cut -d, -f2-) <(jq -n '2, (2.5 | sqrt), 5, (5 | sqrt)') 1e-6
proxfit coef line.h5 --json >coef.json
expect_json coef.json '.features == ["x"] and (.coefficients[0] | close(5; 1e-6))
    and (.standard_errors[0] | close(5 | sqrt; 1e-6))'
proxfit coef line.h5 --format table >table.txt
expect_match '^x +5 +2.23607$' table.txt
proxfit verify line.h5 line.csv --json >verify.json
expect_json verify.json '.optimal and .unique and .same_data and (.objective | close(1.25; 1e-9))'
sed s/9,/90,/ line.csv >other.csv
expect_error 3 'not the optimum' proxfit verify line.h5 other.csv
expect_error 2 'no classes' proxfit predict line.h5 line.csv --type class
expect_error 1 'line.csv.*model comes before' proxfit predict line.csv line.h5
expect_error 2 'compress it afterwards' proxfit predict line.h5 line.csv -o p.csv.gz
expect_error 2 'with --at' proxfit coef line.h5 --lambda 0

# A failed prediction leaves the older file.
echo old >kept.csv
printf 'x\n1\noops\n' >bad.csv
expect_error 1 'bad.csv, line 3' proxfit predict line.h5 bad.csv -o kept.csv
expect_equal "$(cat kept.csv*)" old

# Labels that need quoting, or that a spreadsheet would run. Each has 3 in 4 of its group.
printf 'y,x\n' >labels.csv
printf '%s\n' '=1+1,0' '=1+1,0' '=1+1,0' '"a,""b""",0' '=1+1,1' '"a,""b""",1' '"a,""b""",1' \
    '"a,""b""",1' >>labels.csv
printf 'x\n0\n1\n' >new.csv
proxfit fit labels.csv --target y --loss logistic --penalty none --positive '=1+1' -o two.h5 --quiet
proxfit predict two.h5 new.csv >predicted.csv
expect_equal "$(head -1 predicted.csv)" 'probability_=1+1'
expect_same_numbers <(tail -n +2 predicted.csv) <(echo 0.75 0.25) 1e-6
expect_equal "$(proxfit predict two.h5 new.csv --type class)" $'class\n\'=1+1\n"a,""b"""'
proxfit_on 3 predict two.h5 new.csv --type class --json >classes.json
expect_json classes.json '.predictions == ["=1+1", "a,\"b\""]'
proxfit score two.h5 labels.csv --json >score.json
expect_json score.json '.accuracy == 0.75 and .auc == 0.75'

# Many rows: the same lines on any layout, and equal to the coefficients applied by awk.
proxfit generate --loss multinomial --classes 3 --rows 9000 --features 40 --density 0.2 -o d.svm --quiet
proxfit cv d.svm --loss multinomial --folds 3 --path-length 6 --path-ratio 0.01 -o cv.h5 --json >cv.json
proxfit coef cv.h5 | tail -n +2 | tr , ' ' >beta.txt
awk 'NR == FNR { for (k = 2; k <= 4; k++) beta[NR - 1, k] = $k; next }
     { for (k = 2; k <= 4; k++) {
           eta = beta[0, k]
           for (i = 2; i <= NF; i++) { split($i, entry, ":"); eta += entry[2] * beta[entry[1], k] }
           printf "%.17g\n", eta } }' beta.txt d.svm >expected.txt
proxfit predict cv.h5 d.svm --type link --threads 1 -o one.csv
expect_same_numbers <(tail -n +2 one.csv) expected.txt 1e-12
proxfit score cv.h5 d.svm --json >one.json
for ranks in 2 3; do
    proxfit_on "$ranks" predict cv.h5 d.svm --type link --threads "$ranks" >many.csv
    expect_same_file one.csv many.csv
    proxfit_on "$ranks" score cv.h5 d.svm --json >many.json
    expect_json many.json ".rows == 9000 and (.log_loss | close($(jq .log_loss one.json); 1e-12))"
done

# With many classes the batches are small, so this input spans several; the first has no weight.
awk 'BEGIN { for (i = 0; i < 320; i++) print i % 160, 1 + i % 160 ":1" }' >wide.svm
proxfit fit wide.svm --loss multinomial --lambda 0.01 --tol 1e-3 -o wide.h5 --quiet
awk 'BEGIN { for (i = 0; i < 16000; i++) printf "%d %d:1 # %099d\n", i * 7 % 160, 1 + i * 7 % 160, i }' >long.svm
awk '{ print (NR > 15000) }' long.svm >long.weights
for ranks in 1 3; do
    proxfit_on "$ranks" predict wide.h5 long.svm --type class --threads 1 -o classes.csv
    expect_same_file <(tail -n +2 classes.csv) <(cut -d' ' -f1 long.svm)
done
proxfit score wide.h5 long.svm --weights @long.weights --threads 1 --json >score.json
expect_json score.json '[.rows, .weight, .accuracy] == [16000, 1000, 1]'

lambda_at() { proxfit coef "$@" --json | jq .lambda; }
expect_equal "$(lambda_at cv.h5)" "$(jq .cv.lambda_min cv.json)"
expect_equal "$(lambda_at cv.h5 --at 1se)" "$(jq .cv.lambda_1se cv.json)"
expect_equal "$(lambda_at cv.h5 --at last)" "$(jq '.fits[-1].lambda' cv.json)"
third=$(jq '.fits[2].lambda' cv.json)
expect_equal "$(lambda_at cv.h5 --at "$(printf %.4g "$third")")" "$third"
expect_error 2 'no fit at lambda 7' proxfit coef cv.h5 --at 7
proxfit fit line.csv --target y --loss squared --lambda 1,0.5 -o path.h5 --quiet
expect_error 2 'choose --at last.*1, 0.5' proxfit_on 2 predict path.h5 line.csv
expect_error 2 'need a model from proxfit cv' proxfit score path.h5 line.csv --at min

proxfit info cv.h5 --json >info.json
expect_json info.json '.kind == "model" and .classes == 3 and .fits == 6 and .cv.folds == 3'
proxfit info line.csv --json >info.json
expect_json info.json '.kind == "data" and .rows == 4 and .format == "csv"'
