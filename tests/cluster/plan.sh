#!/bin/bash
# `plan` counts a rank's share, and its script runs exactly the command that was given.
# shellcheck source=tests/cluster/common.sh
source "$(dirname "$0")/common.sh"

make_data
proxfit plan data.h5 --loss logistic --json >one.json
expect_json one.json '.rows == 3000 and .features == 60 and .ranks == 1 and
    .bytes.data == 3000 * 61 * 8 and .bytes.rank > .bytes.data'
proxfit plan data.h5 --loss logistic --nodes 3 --ranks-per-node 2 --json >six.json
# shellcheck disable=SC2016
expect_json six.json '.ranks == 6 and .bytes.data == 500 * 61 * 8 and
    (.bytes.rank as $rank | .bytes.node | near(2 * $rank; 2))'
expect_error 2 '--classes' proxfit plan data.h5 --loss multinomial
expect_error 1 'absent.h5' proxfit plan absent.h5 --loss logistic

# shellcheck disable=SC2016
output='it'\''s $(touch leaked) `x` "a" *'$'\n''#SBATCH.h5'
proxfit plan data.h5 --loss logistic --cv --nodes 3 --threads 5 --job-time 1h30m --restart \
    -o "$output" --slurm >job.sh
for line in nodes=3 ntasks-per-node=1 cpus-per-task=5 time=1:30:00 requeue signal=B:USR1@300; do
    expect_match "^#SBATCH --$line\$" job.sh
done

# Stand-ins for SLURM's commands record what they are asked.
mkdir bin
cat >bin/srun <<'END'
#!/bin/sh
printf '%s\0' "$@" | jq -Rs 'split("\u0000")' >words.json
exit "$STATUS"
END
printf '#!/bin/sh\necho "$*" >>requests\n' >bin/scontrol
# shellcheck disable=SC2016
printf '#!/bin/sh\necho "${STATE:-RUNNING}"\n' >bin/squeue
chmod +x bin/*
turn() { env PATH="$PWD/bin:$PATH" SLURM_JOB_ID=7 "$@" bash job.sh; }

expect_exit 75 turn STATUS=75
# shellcheck disable=SC2016
expect_json words.json 'index(["cv"]) and index([$output]) and index(["--restart"]) and
    all(.[]; test("^--(nodes|slurm|cv|job-time)") | not)' --arg output "$output"
expect_exit 75 turn STATUS=75 SLURM_RESTART_COUNT=1 SLURM_ARRAY_JOB_ID=7 SLURM_ARRAY_TASK_ID=2
expect_json words.json 'index(["--restart"]) | not'
expect_exit 75 turn STATUS=75 SLURM_RESTART_COUNT=100
expect_exit 75 turn STATUS=75 STATE=COMPLETING
for status in 0 1 3; do expect_exit $status turn STATUS=$status; done
expect_equal "$(cat requests)" $'requeue 7\nrequeue 7_2'
[[ ! -e leaked ]] || fail "the script ran part of a file name"
