#!/bin/bash
# Everyday accidents around a long job cost none of its work.
# shellcheck source=tests/cluster/common.sh
source "$(dirname "$0")/common.sh"

make_data
# A step so short that the fit never ends.
endless=(fit data.h5 --loss logistic --lambda 0.01 --solver gradient --step-schedule constant
    --step 1e-9 --threads 1)

# start COMMAND...: sets $pid once the fit is iterating.
start() {
    rm -f log
    "$@" --log log &
    pid=$!
    at_exit "jobs -pr | grep -qx $pid && kill -KILL $pid"
    wait_until test -s log
}
ends_with() {
    local status=0
    wait $pid || status=$?
    expect_equal $status "$1"
}
has_logged() { (($(wc -l <log) > $1)); }

kept=0
for signal in HUP USR2 XCPU; do
    start env --default-signal=HUP "$PROXFIT" "${endless[@]}" -o m.h5
    kill -$signal $pid
    ends_with 75
    now=$(saved_iterations m.h5.ckpt)
    ((now > kept)) || fail "$signal saved nothing"
    kept=$now
done

# Under nohup, and with nobody reading its notes any more, the fit goes on.
exec {closed}> >(:)
wait $!
start nohup "$PROXFIT" "${endless[@]}" -o m.h5 >&$closed 2>&1
kill -HUP $pid
wait_until has_logged $(($(wc -l <log) + 20))
kill -TERM $pid
ends_with 75

# A --restart left in the line can be undone.
cp m.h5.ckpt precious
expect_error 75 'without --restart' proxfit "${endless[@]}" -o m.h5 --restart --time-limit 0.001s
expect_same_file m.h5.ckpt.discarded precious
proxfit fit data.h5 --loss logistic --lambda 0.01 -o m.h5 --restart --quiet
expect_equal "$(echo m.h5*)" m.h5

# Where a job stands: fits count from 1, and a gap that was not measured is none.
path=(fit data.h5 --loss logistic --lambda '0.002,0.001' -o first.h5)
expect_exit 3 proxfit "${path[@]}" --max-iter 1 --log first.log
proxfit info first.h5.ckpt --json >info.json
for file in info.json first.log; do expect_json $file '.fit == 1 and .gap == null'; done
expect_equal "$(h5dump -y -d /history -s 0,4 -c 1,1 first.h5 | grep -c nan)" 1

# Each node has its own folder, as on local disks: one checkpoint is older, then missing.
mkdir old
ln data.h5 old
cp first.h5.ckpt old
expect_exit 3 proxfit "${path[@]}" --max-iter 2
resumed=("$PROXFIT" "${path[@]}" --max-iter 3)
for _ in older missing; do
    expect_error 1 'first.h5.ckpt.*rank 1.*shared file system$' \
        launch 1 "${MPIRUN[@]}" -np 1 "${resumed[@]}" : -np 1 --wdir "$PWD/old" "${resumed[@]}"
    rm -f old/first.h5.ckpt
done

# Two jobs with their own outputs are given one checkpoint.
start "$PROXFIT" "${endless[@]}" -o one.h5 --checkpoint shared --time-limit 2m
kill -STOP $pid
expect_error 1 'another job is using shared' \
    proxfit fit data.h5 --loss logistic --lambda 0.01 -o two.h5 --checkpoint shared
kill -TERM $pid
kill -CONT $pid
ends_with 75
