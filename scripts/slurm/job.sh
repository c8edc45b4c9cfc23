#!/bin/bash
# Runs a proxfit job under SLURM, and requeues it until it is done. Without a command of its own:
#   sbatch [SBATCH_OPTION...] job.sh proxfit cv data.h5 --loss logistic -o model.h5

#SBATCH --job-name=proxfit
#SBATCH --requeue
#SBATCH --open-mode=append
# The job: `proxfit plan --slurm` fills in this part.
#SBATCH --signal=B:USR1@300
launcher=${PROXFIT_LAUNCHER:-srun} # or mpirun
command=("$@")
# End of the job.

set -u
: "${SLURM_JOB_ID:?submit this script with sbatch}" "${command[0]:?give the command to run}"

# The last task of an array has the id of the whole array.
job=$SLURM_JOB_ID
[[ -z ${SLURM_ARRAY_JOB_ID:-} ]] || job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID

# In a job array, {} stands for the task's word of $PROXFIT_VALUES, or else its number.
if [[ -n ${SLURM_ARRAY_TASK_ID:-} ]]; then
    read -ra values <<<"${PROXFIT_VALUES:-}"
    command=("${command[@]//'{}'/"${values[SLURM_ARRAY_TASK_ID]:-$SLURM_ARRAY_TASK_ID}"}")
fi

# --restart is for the first turn: later ones would throw away all that was done.
if ((${SLURM_RESTART_COUNT:-0} > 0)); then
    for i in "${!command[@]}"; do
        [[ ${command[i]} != --restart ]] || unset 'command[i]'
    done
fi

# Each rank takes as many threads as it is given CPUs.
cpus=${SLURM_CPUS_PER_TASK:-}
unset OMP_NUM_THREADS
case $launcher in
# Killing the other ranks as soon as one exits would turn their 75 into 137.
srun) launch=(srun --mpi=pmix --kill-on-bad-exit=0 --wait=60 ${cpus:+"--cpus-per-task=$cpus"}) ;;
mpirun) launch=(mpirun --bind-to none) ;;
*)
    echo "the launcher must be srun or mpirun, not '$launcher'" >&2
    exit 2
    ;;
esac

# SLURM's warning reaches only this shell, which hears it only while it waits.
warned=0
trap 'warned=1 interrupted=1; [[ -z ${!:-} ]] || kill -USR1 $!' USR1
"${launch[@]}" "${command[@]}" &
interrupted=1
while ((interrupted)); do
    interrupted=0
    wait $!
    status=$?
done

# 75 is a stop with a checkpoint. A warning that comes before proxfit has started kills it instead.
((status == 75 || (warned && status > 3))) || exit "$status"
if ((${SLURM_RESTART_COUNT:-0} >= ${PROXFIT_MAX_REQUEUES:-100})); then
    echo "job $job has been requeued $SLURM_RESTART_COUNT times; submit it again to go on" >&2
    exit "$status"
fi

# The controller may be busy or restarting. A job that was cancelled must stay so.
for _ in 1 2 3 4 5; do
    if state=$(squeue --noheader --jobs="$job" --format=%T); then
        [[ $state == RUNNING ]] || break
        echo "requeueing job $job" >&2
        scontrol requeue "$job" && break
    fi
    sleep 10
done
exit "$status"
