#!/bin/bash
# array.sh "VALUE..." [SBATCH_OPTION...] -- COMMAND...
# Submits job.sh as an array, one self-requeueing task a value. {} in the command is the value:
#   array.sh "0.1 0.5 1" --nodes 2 -- proxfit cv data.h5 --loss logistic --l1-ratio {} -o r{}.h5
set -euo pipefail

read -rd '' -a values <<<"${1:-}" || true
shift || true
options=()
while (($#)) && [[ $1 != -- ]]; do
    options+=("$1")
    shift
done
if ((${#values[@]} == 0 || $# < 2)) || [[ $* != *'{}'* ]]; then
    echo "usage: $0 \"VALUE...\" [SBATCH_OPTION...] -- COMMAND..., with {} in the output's name" >&2
    exit 2
fi

# The values go as an argument, which arrives even where a site exports no environment to jobs.
exec sbatch --array="0-$((${#values[@]} - 1))" "${options[@]}" \
    "$(dirname "$0")/job.sh" "${@:2}" --task-values="${values[*]}"
