#!/bin/bash
# A job goes on under another layout, ranks on unlike CPUs agree, and twin jobs do no harm.
# shellcheck source=tests/cluster/common.sh
source "$(dirname "$0")/common.sh"

make_data
proxfit "${job[@]}" --tol 1e-10 -o optimum.h5 --json >optimum.json

expect_optimal() {
    # shellcheck disable=SC2016
    expect_json "$1" '.status == "converged" and (.fits | length) == 20 and
        ([.fits, $best[0].fits] | transpose | all(. as [$a, $b] | $a.objective | close($b.objective; 1e-6))) and
        ([.cv.mean, $best[0].cv.mean] | transpose | all(. as [$a, $b] | $a | close($b; 1e-3)))' \
        --slurpfile best optimum.json
}

total=$(proxfit "${job[@]}" -o whole.h5 --json | jq .iterations)
expect_exit 3 proxfit_on 3 "${job[@]}" --max-iter $((total / 2)) -o stopped.h5
for ranks in 1 2 4; do
    cp stopped.h5.ckpt "on$ranks.h5.ckpt"
    proxfit_on $ranks "${job[@]}" -o "on$ranks.h5" --json >result.json
    expect_json result.json ".resumed and .ranks == $ranks and .iterations < 1.25 * $total"
    expect_optimal result.json
done

# The second rank has other kernels, other BLAS routines, another libm and more threads.
mixed=("$PROXFIT" "${job[@]}" -o mixed.h5 --json)
other=(PROXFIT_CPU_TYPE=other PROXFIT_KERNELS=baseline OMP_NUM_THREADS=3)
[[ $(uname -m) != x86_64 ]] ||
    other+=(OPENBLAS_CORETYPE=Nehalem "GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2,-FMA")
launch 1 "${MPIRUN[@]}" -np 1 env OMP_NUM_THREADS=1 "${mixed[@]}" : \
    -np 1 env "${other[@]}" "${mixed[@]}" >result.json
expect_json result.json '.ranks == 2'
expect_optimal result.json

# Each of two jobs with one output either finishes or says why not.
proxfit "${job[@]}" --checkpoint-every 0 -o twin.h5 &
first=0 second=0
proxfit "${job[@]}" --checkpoint-every 0 -o twin.h5 || second=$?
wait $! || first=$?
((first + second <= 1)) || fail "the twins exited with $first and $second"
expect_same_answer twin.h5 whole.h5
expect_equal "$(partial_files)" 0
