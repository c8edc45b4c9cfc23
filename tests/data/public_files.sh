#!/bin/bash
# Files that other programs wrote give the right result or a message that names the cause.
# shellcheck source=tests/support/lib.sh
source "$(dirname "$0")/../support/lib.sh"

formats=$PROXFIT_DATA_DIR/formats

# objective FILE OPTIONS...
objective() {
    proxfit fit "$@" --loss squared --lambda 0.01 --tol 1e-12 -o model.h5 --json --quiet |
        jq '.fits[0].objective'
}
expected=$(objective "$PROXFIT_DATA_DIR/reference/prostate.svm")
for file in "$formats"/*/prostate_*; do
    options=() tolerance=1e-10
    [[ $file != */csv/* ]] || options=(--target lpsa)
    [[ $file != *_r_write* ]] || options+=(--drop train)
    [[ $file != *f32* ]] || tolerance=1e-6
    expect_close "$(objective "$file" "${options[@]}")" "$expected" $tolerance
done

# shape ROWS FEATURES FILE OPTIONS...
shape() {
    proxfit convert "$formats/$3" "${@:4}" -o out.csv --json --quiet >out.json
    expect_json out.json ".rows == $1 and .features == $2"
}
# refused PATTERN FILE OPTIONS...
refused() { expect_error 1 "$1" proxfit convert "$formats/$2" "${@:3}" -o out.csv --quiet; }
# rows TEXT: what the last `shape` read, with spaces for line ends.
rows() { expect_equal "$(tail -n +2 out.csv | paste -sd ' ')" "$1"; }

shape 6 21 libsvm/svmlight_classification.txt
shape 1 15 libsvm/svmlight_invalid_order.txt
shape 150 4 libsvm/spark_sample_multiclass.txt
refused "line 1: 'python' is not a number" libsvm/svmlight_invalid.txt
refused "line 2: .*multi-label" libsvm/svmlight_multilabel.txt

refused "line 2: .*percent sign" csv/538_Ohio_turnout_2023.csv --target '2023 votes' --drop NAME
refused "line 2: column 'GD_2534' has a missing value" csv/538_both_sexes.csv --target year --drop date
refused "line 2: column 'competitorname'.*--drop" csv/538_candy-data.csv --target winpercent
shape 85 11 csv/538_candy-data.csv --target winpercent --drop competitorname
shape 51 51 csv/538_fivethirtyeight_partisan_lean_STATES.csv --target 2021 --categorical state
shape 45 10 csv/538_hate_crimes.csv --target gini_index --drop state --missing drop
refused "line 2: .*percent sign" csv/538_mmsa-icu-beds.csv --target total_at_risk --drop MMSA
refused "line 8: --target 'co2' has a missing value" csv/co2.csv --target co2
shape 2225 1 csv/co2.csv --target co2 --missing drop
shape 16 6 csv/longley.csv --target TOTEMP --drop Obs
shape 7000 28 csv/lightgbm_binary.train --weights "@$formats/csv/lightgbm_binary.train.weight"
shape 500 28 csv/lightgbm_regression.test --offset "@$formats/csv/lightgbm_regression.test.init"
refused "line 11: .*is infinite" csv/veterans_lung_cancer.csv --target Survival_label_lower_bound

shape 1 4 csv/spectrum_comma_in_quotes.csv --target zip
expect_match '"city=Anytown, WW"' out.csv
for file in spectrum_empty spectrum_empty_crlf; do
    refused "line 2: column 'b' has a missing value" csv/$file.csv --target a
done
for file in spectrum_simple spectrum_simple_crlf; do
    shape 1 2 csv/$file.csv --target a && rows 1,2,3
done
for file in spectrum_newlines spectrum_newlines_crlf; do
    refused "line 3: column 'a': 'Once upon" csv/$file.csv --target c
    shape 3 1 csv/$file.csv --target c --drop a && rows "3,2 6,5 9,8"
done
for file in spectrum_escaped_quotes spectrum_quotes_and_newlines; do
    shape 2 2 csv/$file.csv --target a --categorical b
    expect_match '""ha""' out.csv
done
refused "line 3: column 'c': 'ʤ' is text" csv/spectrum_utf8.csv --target a

refused "no matrix /X.*/obs/_index" hdf5/anndata_v0.11.4.h5ad
shape 700 765 hdf5/anndata_v0.5.0.h5ad --target bulk_labels
expect_match '^bulk_labels,HES4,TNFRSF4,' out.csv
expect_match '^CD14\+ Monocyte,' out.csv
shape 700 765 hdf5/anndata_v0.5.0.h5ad --target n_genes --matrix raw.X
for version in 0.7.0 0.7.8; do
    refused "--target.*/obs/float64" hdf5/anndata_v$version.h5ad
    shape 30 20 hdf5/anndata_v$version.h5ad --target obs_cat
    expect_match '^[A-Za-z],' out.csv
done

# The target of ROWS rows, for files that have none.
numbered() { seq "$1" >target && echo @target; }
shape 2 2 hdf5/matlab73_array.mat --matrix a2x2 --target a2x1 && rows "1,1,3 2,4,2"
refused "3 dimensions" hdf5/matlab73_array.mat --matrix a2x2x2
refused "is empty" hdf5/matlab73_array.mat --matrix empty
refused "holds text" hdf5/matlab73_array.mat --matrix string
shape 3 3 hdf5/matlab73_logical.mat --matrix logical_mat --target "$(numbered 3)"
rows "1,1,0,0 2,0,1,0 3,1,0,0"
for type in double single logical {u,}int{8,16,32,64}; do
    shape 1 1 hdf5/matlab73_simple.mat --matrix "$type" --target double && rows 1,1
done
shape 3 3 hdf5/matlab73_sparse.mat --matrix sparse_random --target "$(numbered 3)"
rows "1,0,6,0 2,8,0,1 3,0,0,9"
refused "complex" hdf5/matlab73_sparse.mat --matrix sparse_complex
refused "only zeros" hdf5/matlab73_sparse.mat --matrix sparse_zeros

refused "filter 'blosc'|3 dimensions" hdf5/rhdf5_h5ex_d_blosc.h5 --matrix dset
shape 32 64 hdf5/rhdf5_h5ex_d_szip.h5 --matrix DS1 --target "$(numbered 32)"
expect_match '^3,0,1,2,3,' out.csv
refused "compound" hdf5/rhdf5_h5ex_t_cmpd.h5 --matrix DS1
shape 4 7 hdf5/rhdf5_h5ex_t_enum.h5 --matrix DS1 --target "$(numbered 4)"
refused "no matrix /X.*/foo/B \(9 x 2\)" hdf5/rhdf5_multiple_dtypes.h5
