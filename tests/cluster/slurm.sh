#!/bin/bash
# On a real SLURM, jobs are warned, stop, requeue themselves and end with the uninterrupted model.
# shellcheck source=tests/cluster/common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=tests/cluster/private_slurm.sh
source "$HERE/private_slurm.sh"
hash slurmctld slurmd sbatch ip 2>/dev/null || skip "needs slurmctld, slurmd, slurm-client, iproute2"
in_namespaces --net --uts --pid --mount-proc --fork --kill-child

unset "${!SLURM_@}" "${!SBATCH_@}"
at_exit 'tail -n 20 slurm-*.out'
start_slurm
make_data
job+=(--path-length 60 --threads 1)
srun --mpi=pmix --nodes=2 "$PROXFIT" "${job[@]}" -o reference.h5
expect_error 2 'separate copies' srun --nodes=2 "$PROXFIT" "${job[@]}" -o lone.h5
job+=(--checkpoint-every 0)

usr1_is_pending() { ((0x$(awk '/^ShdPnd/ { print $2 }' "/proc/$1/status") >> 9 & 1)); }
has_ended() { [[ -z $(squeue --noheader --jobs="$1") ]]; }
is_gone() { [[ ! -e /proc/$1 ]]; }

# strike JOB HOW RANK...: the ranks are stopped, so that the job cannot finish first.
strike() {
    local rank
    case $2 in
    warn)
        scancel --batch --signal=USR1 "$1"
        for rank in "${@:3}"; do wait_until usr1_is_pending "$rank"; done
        ;;
    kill) kill -KILL "$3" ;;
    esac
    kill -CONT "${@:3}" 2>/dev/null || true
}

# interrupt JOB MODEL HOW...: one turn for each. Every process in sight is this script's.
interrupt() {
    local how version='' ranks rank kept=0 now
    for how in "${@:3}"; do
        wait_until is_replaced "$2.ckpt" "$version"
        mapfile -t ranks < <(pgrep -f "^[^ ]*/proxfit cv .* $2")
        expect_equal "${#ranks[@]}" 2
        kill -STOP "${ranks[@]}"
        strike "$1" "$how" "${ranks[@]}"
        for rank in "${ranks[@]}"; do wait_until is_gone "$rank"; done
        version=$(version_of "$2.ckpt") now=$(saved_iterations "$2.ckpt")
        ((now >= kept)) || fail "a turn of $2 started over"
        kept=$now
    done
    wait_until has_ended "$1"
    scontrol show job "$1" >"$2.state"
    expect_match 'JobState=COMPLETED' "$2.state"
    expect_match "Restarts=$(($# - 2)) " "$2.state"
    expect_same_answer "$2" reference.h5
}

watchers=()
watch_job() {
    interrupt "$@" &
    watchers+=($!)
}

for launcher in srun mpirun; do
    proxfit plan "${job[@]:1}" --cv -o $launcher.h5 --nodes 2 --launcher $launcher --slurm >job.sh
    watch_job "$(sbatch --parsable job.sh --restart)" $launcher.h5 warn warn
done

# A turn that loses a rank is followed by another.
watch_job "$(PROXFIT_LAUNCHER=mpirun sbatch --parsable --nodes=2 --mem=500M \
    "$SOURCE_DIR/scripts/slurm/job.sh" "$PROXFIT" "${job[@]}" -o lost.h5)" lost.h5 kill

# The last task of an array, whose id is the array's, requeues only itself.
array=$("$SOURCE_DIR/scripts/slurm/array.sh" "first last" --nodes=2 --mem=500M --parsable -- \
    "$PROXFIT" "${job[@]}" -o 'task-{}.h5')
watch_job "${array}_0" task-first.h5
watch_job "${array}_1" task-last.h5 warn
for watcher in "${watchers[@]}"; do wait "$watcher"; done
