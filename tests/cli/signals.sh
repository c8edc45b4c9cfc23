#!/bin/bash
# Each stop signal saves and exits 75, and more of them change nothing.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"

proxfit generate --loss logistic --rows 200 --features 10 -o d.h5 --quiet
# A step so short that the fit never ends.
endless=(fit d.h5 --loss logistic --lambda 0.001 --solver gradient --step-schedule constant
    --step 1e-9 -o m.h5 --json --log log.jsonl)

resumed=false
for signal in USR1 TERM INT; do
    rm -f log.jsonl
    "$PROXFIT" "${endless[@]}" >stdout 2>stderr &
    pid=$!
    at_exit "jobs -pr | grep -qx $pid && kill -KILL $pid"
    wait_until test -s log.jsonl
    kill "-$signal" $pid
    kill -TERM $pid 2>/dev/null || true
    status=0
    wait $pid || status=$?
    expect_equal "$status" 75
    expect_json stdout ".status == \"stopped\" and .resumed == $resumed"
    [[ -s m.h5.ckpt && ! -e m.h5 ]] || fail "$signal left: $(ls)"
    resumed=true
done
