#!/bin/bash
# Help, wrong usage, exit codes, and the shape of what fit and cv print.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"

printf 'y,a,b\n1,1,0\n4,2,1\n5,3,0\n9,4,1\n9,5,0\n12,6,1\n' >d.csv
fit=(fit d.csv --target y --loss squared -o m.h5)

for command in fit cv predict score coef verify report info convert generate plan; do
    expect_exit 0 proxfit "$command" --help
    expect_match "^Usage: proxfit $command " stdout
    expect_match '^  --json' stdout
    [[ -z $(awk 'length > 100' stdout) ]] || fail "the help of $command is too wide"
done
proxfit help markdown >options.md
expect_same_file options.md "$SOURCE_DIR/docs/options.md"
proxfit --version --json >version.json
expect_json version.json '[.proxfit, .kernels, .mpi, .hdf5, .blas] | all(length > 0)'

completions() {
    trap - ERR
    COMP_WORDS=(proxfit "$@") COMP_CWORD=$#
    _proxfit
    echo "${COMPREPLY[*]}"
}
eval "$(proxfit help completion)"
expect_equal "$(completions pre)" predict
expect_equal "$(completions cv --fold-)" '--fold-column --fold-predictions'
expect_equal "$(completions fit d.csv --loss squ)" 'squared squared-hinge'
expect_equal "$(completions coef --lam)" ''

expect_error 2 'no command' proxfit
expect_error 2 'did you mean predict' proxfit predcit
expect_error 2 'needs --loss' proxfit fit d.csv -o m.h5
expect_error 2 'needs --output' proxfit fit d.csv --loss squared
expect_error 2 'a file is missing' proxfit predict m.h5
expect_error 2 'belongs to cv' proxfit "${fit[@]}" --folds 3
expect_error 2 'glmnet.*scikit-learn' proxfit_on 3 "${fit[@]}" --alpha 1
expect_error 1 'absent.csv' proxfit_on 2 fit absent.csv --loss squared -o m.h5
expect_error 1 'cannot write' proxfit_on 2 "${fit[@]}" --log no/such/folder/log

cp d.csv before.csv
ln -s d.csv alias.csv
for option in -o --log --checkpoint; do
    expect_error 2 'would overwrite an input' proxfit "${fit[@]}" "$option" alias.csv
done
for option in -o --log --checkpoint --fold-predictions; do
    expect_error 2 'cannot go to standard output' proxfit cv "${fit[@]:1}" --folds 3 "$option" -
done
# One held-out row has no R², which is known before any fit.
expect_error 1 'r2 is not defined' proxfit_on 2 cv "${fit[@]:1}" --folds 6 --metric r2 --log early.jsonl
[[ ! -s early.jsonl && ! -e m.h5.ckpt ]] || fail "the job was fitted before it was refused"
expect_error 2 'both name' proxfit "${fit[@]}" --checkpoint m.h5
expect_error 2 'both name' proxfit "${fit[@]}" --checkpoint ./m.h5
expect_error 2 'checkpoint and the log both name' proxfit "${fit[@]}" --log m.h5.ckpt
cp d.csv e.h5.ckpt
expect_error 2 'would overwrite an input' proxfit fit e.h5.ckpt --loss squared -o e.h5 --restart
expect_same_file d.csv before.csv
[[ ! -e m.h5 ]] || fail "a refused command wrote a model"

expect_exit 0 proxfit "${fit[@]}" --quiet
[[ ! -s stdout && ! -s stderr ]] || fail "--quiet printed"
proxfit_on 3 "${fit[@]}" --lambda 0.1,1 --json --log log.jsonl --threads 2 >fit.json
expect_json fit.json '.status == "converged" and [.rows, .features, .ranks, .threads] == [6, 2, 3, 2]
    and .resumed == false and .allreduces > 0 and (.seconds | keys) == ["read", "solve", "write"]
    and [.fits[].lambda] == [1, 0.1] and all(.fits[]; .converged and .gap <= 1e-3 and .nonzeros > 0)'
expect_json log.jsonl "map(.iteration) == [range(1; $(jq .iterations fit.json) + 1)]" --slurp
proxfit cv "${fit[@]:1}" --folds 3 --json >cv.json
expect_json cv.json '.cv.lambda_1se >= .cv.lambda_min and
    ([.fits, .cv.mean, .cv.se | length] | unique | length) == 1'

expect_exit 3 proxfit "${fit[@]}" --lambda 0.01 --solver gradient --max-iter 1 --json
expect_json stdout '.status == "max-iter" and (.fits[0].converged | not)'
expect_error 0 'did not converge' proxfit coef m.h5
expect_error 1 'is a checkpoint' proxfit coef m.h5.ckpt
proxfit info m.h5.ckpt --json >info.json
expect_json info.json '.kind == "checkpoint" and [.fit, .fits, .lambda] == [1, 1, 0.01]'

status=0
proxfit info m.h5 >/dev/full 2>stderr || status=$?
expect_equal "$status" 1
expect_match 'cannot write standard output' stderr
