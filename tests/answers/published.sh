#!/usr/bin/env bash
# Published results on public data.
# shellcheck disable=SC2016
# shellcheck source=tests/answers/common.sh
source "$(dirname "$0")/common.sh"
data=$PROXFIT_DATA_DIR/reference
exact=(--tol 1e-12)

expect_test_mse() {
    expect_exit 0 proxfit score m.h5 "$data/prostate_std_test.svm" --json
    expect_json stdout ".rmse * .rmse | near($1; 6e-4)"
}

# The Elements of Statistical Learning, tables 3.3 and 4.2.
fit "$data/prostate_std_train.svm" --loss squared --penalty none "${exact[@]}"
expect_coefficients 5e-4 0 2.465 0.680 0.263 -0.141 0.210 0.305 -0.288 -0.021 0.267
expect_test_mse 0.521
fit "$data/prostate_std_train.svm" --loss squared --lambda 0.2092 "${exact[@]}"
expect_coefficients 6e-4 0 2.468 0.533 0.169 0 0.002 0.094 0 0 0
expect_test_mse 0.479
for ranks in 1 3; do
    RANKS=$ranks fit "$data/saheart7.svm" --loss logistic --penalty none "${exact[@]}"
    expect_coefficients 1e-7 0 -4.1295997 0.0057607 0.0795256 0.1847793 0.9391855 -0.0345434 \
        0.0006065 0.0425412
    expect_json stdout '2 * .rows * .fits[0].objective | near(483.17403; 1e-5)'
done

# Efron, Hastie, Johnstone and Tibshirani (2004): the order in which features enter.
fit "$data/diabetes_std.svm" --loss squared --no-standardize "${exact[@]}"
expect_json stdout '.fits[0].lambda | close(2.1480435755; 1e-10)'
for lambda in $(jq '.fits | . as $fits | range(1; length) |
        select($fits[.].nonzeros > $fits[. - 1].nonzeros) | $fits[.].lambda' stdout); do
    coefficients --at "$lambda"
    jq 'to_entries[1:] | map(select(.value != 0)) | sort_by(-(.value | fabs))[].key' coef.json
done | awk '!seen[$0]++' | xargs >order
expect_equal "$(cat order)" "3 9 4 7 2 10 5 8 6 1"
fit "$data/diabetes_std.svm" --loss squared --no-standardize --lambda 0 "${exact[@]}"
coefficients
expect_json coef.json '.[1:] | map(fabs) | add | near(3460.00; 5e-3)'

# Venables and Ripley, Modern Applied Statistics with S.
fit "$data/insurance.svm" --offset "@$data/insurance.offset" --loss poisson --penalty none "${exact[@]}"
expect_coefficients 1e-6 0 -1.810508 0.025868 0.038524 0.234205 0.429708 0.004632 -0.029294 \
    -0.394432 -0.000355 -0.016737
expect_json stdout '2 * .rows * .fits[0].objective | near(51.42003; 1e-5)'

fit "$data/heart_scale.svm" --loss logistic --no-intercept --prior-scale 1 "${exact[@]}"
expect_json stdout '.fits[0] | (270 * .objective | near(102.667828; 1e-6)) and (.lambda | close(1 / 270; 1e-15))'
fit "$data/heart_scale.svm" --loss logistic --no-intercept --prior-variance 1 "${exact[@]}"
expect_json stdout '270 * .fits[0].objective | near(98.2268; 1e-4)'

# NIST's certified regressions. Filip may be declared too ill-conditioned, but never be wrong.
for name in $(jq -r 'keys[]' "$data/nist_certified.json"); do
    case $name in
    wampler4 | wampler5) error=1e-5 ;;
    filip) error=1e-6 ;;
    *) error=1e-8 ;;
    esac
    mapfile -t certified < <(jq ".$name | (select(.intercept | not) | 0), (.certified[] | tonumber)" \
        "$data/nist_certified.json")
    options=(--loss squared --penalty none --tol 1e-15 -o m.h5 --restart --quiet)
    [[ $(jq ".$name.intercept" "$data/nist_certified.json") == true ]] || options+=(--no-intercept)
    status=0
    proxfit fit "$data/nist_$name.svm" "${options[@]}" || status=$?
    [[ $name == filip && $status == 3 ]] && continue
    expect_equal "$name $status" "$name 0"
    expect_coefficients 0 "$error" "${certified[@]}"
done

# Wide and collinear data converge at default settings, to the certified optimum.
converges() {
    fit "$@"
    mv stdout default.json
    fit "$@" --certify --tol 1e-9 --lambda "$(jq -r '[.fits[].lambda] | join(",")' default.json)"
    expect_same_fits default.json 1e-6
}
converges "$data/leukemia38.svm" --loss logistic
converges "$data/leukemia38.svm" --loss squared --penalty elastic-net
converges "$data/diabetes_x2.svm" --loss squared
converges "$data/diabetes_x2.svm" --loss squared --penalty ridge
tr -s '[:space:]' '\n' <"$data/birthwt.groups" | awk 'BEGIN { print "feature,group" } { print NR "," $1 }' >groups.csv
converges "$data/birthwt.svm" --loss squared --feature-table groups.csv

# Iris is sorted by class, so each of three ranks sees only one.
refused 3 'separable.*add a penalty' "$data/iris.svm" --loss multinomial --penalty none
fit "$data/iris.svm" --loss multinomial --lambda 0.1,0.01 --tol 1e-10
mv stdout alone.json
RANKS=3 fit "$data/iris.svm" --loss multinomial --lambda 0.1,0.01 --tol 1e-10
expect_same_fits alone.json 1e-10
