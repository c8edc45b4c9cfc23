#!/bin/bash
# The report holds its plots, keeps names as text, and stays small.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"

awk 'BEGIN { print "y,<script>alert(1)</script>,\"a\"\"&b\",</text></svg>"
             for (i = 1; i <= 60; i++) print i % 7 + 2 * (i % 5) - i % 3 + i % 2 "," i % 7 "," i % 5 "," i % 3 }' >d.csv
proxfit cv d.csv --target y --loss squared --folds 3 -o '<i>m.h5' --quiet
proxfit_on 2 report '<i>m.h5' -o page.html
for part in 'Coefficient paths' Cross-validation 'λ min' 'λ 1se' Convergence 'Largest coefficients' \
    '--folds 3' '&#60;script&#62;alert' 'a&#34;&#38;b'; do
    expect_match "$part" page.html
done
expect_equal "$(grep -Eic '<script|<i>|src=|href=|\bnan\b|\binf\b' page.html || true)" 0
expect_equal "$(grep -o '<svg' page.html | wc -l)" "$(grep -o '</svg>' page.html | wc -l)"

# One fit, a path down to 0, and a model with no coefficient at all.
for lambdas in 0.1 1,0.1,0 1e9,1e8; do
    proxfit fit d.csv --target y --loss squared --lambda "$lambdas" -o m.h5 --quiet
    proxfit report m.h5 -o page.html
    expect_match '</html>' page.html
    expect_equal "$(grep -Eic '\bnan\b|\binf\b' page.html || true)" 0
done

proxfit generate --loss squared --rows 300 --features 1000000 --density 0.0002 -o wide.h5 --quiet
proxfit fit wide.h5 --loss squared --penalty ridge --lambda 1000,100 -o m.h5 --json >fit.json
expect_json fit.json '.fits[1].nonzeros > 50000'
proxfit report m.h5 -o page.html
(($(wc -c <page.html) < 100000)) || fail "the page has $(wc -c <page.html) bytes"
