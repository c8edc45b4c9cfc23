# shellcheck shell=bash
# shellcheck source=tests/support/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/lib.sh"

# code_blocks LANGUAGE PAGE: the code in a page of the docs.
code_blocks() {
    awk -v start="\`\`\`$1" '/^```$/ { inside = 0 } inside; $0 == start { inside = 1 }' \
        "$SOURCE_DIR/docs/$2"
}

# expect_same_numbers A B TOLERANCE: two files hold equally many numbers, and they agree.
expect_same_numbers() {
    jq -n --slurpfile a <(tr , ' ' <"$1") --slurpfile b <(tr , ' ' <"$2") \
        '{lengths: [$a, $b | length], worst: [[$a, $b] | transpose[] | .[0] - (.[1] // 0) | fabs] | max}' \
        >comparison.json
    expect_json comparison.json ".lengths[0] > 0 and .lengths[0] == .lengths[1] and .worst <= $3"
}

# fits_under_mpirun PROGRAM: the main job gives the answer of the program under test.
fits_under_mpirun() {
    proxfit generate --loss logistic --rows 2000 --features 30 -o main.h5 --quiet
    local fit=(fit main.h5 --loss logistic --lambda 0.01 -o main-model.h5 --json)
    launch 2 "$1" "${fit[@]}" >main.json
    expect_json main.json ".ranks == 2 and .status == \"converged\" and
        (.fits[0].objective | close($(proxfit "${fit[@]}" | jq '.fits[0].objective'); 2e-6))"
}
