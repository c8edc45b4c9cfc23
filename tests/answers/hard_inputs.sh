#!/usr/bin/env bash
# Small inputs whose right answer is known and easy to miss.
# shellcheck disable=SC2016
# shellcheck source=tests/answers/common.sh
source "$(dirname "$0")/common.sh"
none=(--penalty none)

# A column of timestamps: a huge mean and a small spread, both dense and sparse.
labels=(0 0 0 0 1 0 0 1 0 0 1 1 0 1 1 0 1 1 1 1)
for k in {0..19}; do
    echo "$((3 + 2 * k)),$((1700000000000 + 1000 * k))" >>line.csv
    echo "$((3 + 2 * k)) 40:$((1700000000000 + 1000 * k))" >>line.svm
    echo "${labels[k]},$((1700000000000 + 1000 * k))" >>labels.csv
    echo "${labels[k]} 40:$((1700000000000 + 1000 * k))" >>labels.svm
done
for form in csv svm; do
    for loss in squared huber; do
        fit line.$form --loss $loss "${none[@]}"
        coefficients
        expect_json coef.json '.[-1] | close(0.002; 1e-9)'
    done
    fit labels.$form --loss logistic "${none[@]}"
    coefficients
    expect_json coef.json '.[-1] | close(2.69751238e-4; 1e-7)'
done

# No optimum: the model is written and marked, and the checkpoint kept.
printf '0,-2\n0,-1\n1,1\n1,2\n' >separable.csv
refused 3 'separable.*add a penalty' separable.csv --loss logistic "${none[@]}" --json
expect_json stdout '.status == "no-optimum" and (.fits[0].converged | not)'
[[ -e m.h5 && -e m.h5.ckpt ]] || fail "the model or the checkpoint is missing"
refused 3 'separable.*--unpenalized' separable.csv --loss logistic --lambda 1,0.1 --unpenalized 1
printf '0,1\n0,1\n2,0\n3,0\n' >zeros.csv
refused 3 'no optimum.*target is 0' zeros.csv --loss poisson "${none[@]}"

# The intercept is never penalised.
for k in {1..10}; do echo "$((k > 2)),$((k * k % 7))"; done >eight.csv
fit eight.csv --loss logistic --penalty ridge --lambda 1e12 --tol 1e-12
expect_coefficients 1e-6 0 1.3862943611 0

# Constant columns and targets.
for k in {1..10}; do echo "$((5 + 2 * k)),1,$k"; done >ones.csv
fit ones.csv --loss squared "${none[@]}" --no-intercept
expect_coefficients 1e-10 0 0 5 2
fit ones.csv --loss squared "${none[@]}"
expect_coefficients 0 1e-10 5 0 2
printf '3,1\n3,2\n3,3\n' >flat.csv
fit flat.csv --loss squared "${none[@]}"
expect_coefficients 1e-12 0 3 0
fit flat.csv --loss squared
expect_coefficients 1e-12 0 3 0
RANKS=4 fit flat.csv --loss squared "${none[@]}" --no-intercept
expect_coefficients 1e-12 0 0 1.285714285714286

# Feature 2 is empty, and feature 3 is empty without fold 1.
for k in {1..12}; do echo "$((k * k % 5)) 1:$k $( ((k > 1)) || echo 3:1)"; done >empty.svm
for k in {1..12}; do echo $((k % 3)); done >folds
for penalty in lasso ridge none; do
    COMMAND=cv fit empty.svm --loss squared --penalty $penalty --fold-column @folds
    expect_json stdout '.cv.mean + .cv.se | all(. > 0 and . < 100)'
    coefficients --at last
    expect_json coef.json '.[2] == 0 and .[3] != 0'
done

# A row of weight 0 may overflow the loss: it is as if absent.
proxfit generate --loss poisson --rows 400 --features 300 --density 0.02 -o counts.svm --quiet >/dev/null
{ cat counts.svm && seq -f '%g:1e6' 300 | paste -sd' ' | sed 's/^/1 /'; } >wild.svm
{ printf '1\n%.0s' {1..400} && echo 0; } >wild.weights
proxfit fit counts.svm --loss poisson --lower 0 --lambda 0.1 --tol 1e-10 -o tame.h5 --json >tame.json
proxfit fit wild.svm --weights @wild.weights --loss poisson --lower 0 --lambda 0.1 --tol 1e-10 \
    -o wild.h5 --json >wild.json
# shellcheck disable=SC2016
expect_json wild.json '.fits[0] | .nonzeros > 0 and (.objective | close($tame[0].fits[0].objective; 1e-9))' \
    --slurpfile tame tame.json

# A weight is a number of copies.
sample binary | awk '{ print $0 "," (NR == 1 ? "w" : NR % 4) }' >weighted.csv
sample binary | awk '{ for (i = 0; i < (NR == 1 ? 1 : NR % 4); i++) print }' >repeated.csv
fit repeated.csv --target binary --loss logistic --path-length 20 --tol 1e-12
mv stdout repeated.json
fit weighted.csv --target binary --weights w --loss logistic --path-length 20 --tol 1e-12
expect_same_fits repeated.json 1e-11

# Each tolerance is met, and bounds hold exactly while the intercept stays free.
sample count >counts.csv
fit counts.csv --target count --loss poisson --lambda 0.01 --tol 1e-14
optimum=$(jq '.fits[0].objective' stdout)
for tol in 1e-4 1e-6 1e-8 1e-10 1e-12; do
    fit counts.csv --target count --loss poisson --lambda 0.01 --tol $tol
    expect_json stdout ".fits[0].objective | close($optimum; $tol)"
done
sample real | awk -F, -v OFS=, 'NR > 1 { $1 = -50 - $1 } 1' >low.csv
fit low.csv --target real --loss squared --lambda 0.01 --lower 0
coefficients
expect_json coef.json '.[0] < -40 and (.[1:] | min == 0 and max > 0)'

# Targets that do not suit the loss.
printf '1 1:1\n2 1:2\n1 1:3\n2 1:1\n1 1:2\n7 1:4\n' >three.svm
for ranks in 1 3; do
    RANKS=$ranks refused 1 "three.svm, line 6: '7' is a third label.*multinomial" three.svm --loss logistic
done
printf '1 1:1\n0 1:2\n-1 1:3\n' >signs.svm
refused 1 'signs.svm, line 3.*-1.*--loss squared' signs.svm --loss poisson
refused 1 'signs.svm, line 2.*--loss tweedie' signs.svm --loss gamma
refused 1 'three.svm, line 2.*--trials' three.svm --loss binomial
printf '1\n1\n1\n1\n1\n0\n' >weights
refused 1 "class '7' has no weight" three.svm --loss multinomial --weights @weights
COMMAND=cv refused 1 "class '7' occurs only in fold" three.svm --loss multinomial --folds 2
refused 1 "every row has the label '3'" flat.csv --loss logistic
seq 100001 | sed 's/$/ 1:1/' >many.svm
refused 1 'many.svm, line 100001.*100000 classes' many.svm --loss multinomial
