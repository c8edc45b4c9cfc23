#!/bin/bash
# Runs a proxfit job under SLURM, and requeues it until it is done. Its arguments are added to the
# command below. Where that is empty they are the command:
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

values=() output='' checkpoint=''
for i in "${!command[@]}"; do
    case ${command[i]} in
    -o | --output) output=${command[i + 1]:-} ;;
    -o=* | --output=*) output=${command[i]#*=} ;;
    -o*) output=${command[i]#-o} ;;
    --checkpoint) checkpoint=${command[i + 1]:-} ;;
    --checkpoint=*) checkpoint=${command[i]#*=} ;;
    --task-values=*)
        read -ra values <<<"${command[i]#*=}"
        unset 'command[i]'
        ;;
    # It is for the first turn: later ones would throw away all that was done.
    --restart) ((${SLURM_RESTART_COUNT:-0} == 0)) || unset 'command[i]' ;;
    esac
done
checkpoint=${checkpoint:-$output.ckpt}

# In a job array, {} stands for the task's word of --task-values, or else its number.
if [[ -n ${SLURM_ARRAY_TASK_ID:-} ]]; then
    if [[ $output != *'{}'* || $checkpoint != *'{}'* ]]; then
        echo "the tasks would overwrite each other: put {} in the output's and checkpoint's names" >&2
        exit 2
    fi
    value=${values[SLURM_ARRAY_TASK_ID]:-$SLURM_ARRAY_TASK_ID}
    command=("${command[@]//'{}'/"$value"}")
    output=${output//'{}'/"$value"} checkpoint=${checkpoint//'{}'/"$value"}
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

version_of() { stat --dereference --format='%i %y' -- "$1" 2>/dev/null; }
old_output=$(version_of "$output") old_checkpoint=$(version_of "$checkpoint")

# SLURM's warning reaches only this shell, which hears it only while it waits.
warned=0
trap 'warned=1' USR1
"${launch[@]}" "${command[@]}" &
step=$!
((warned)) || wait $step
status=$?

# SLURM does not requeue a job that reaches its time limit, so the wait ends a little before that.
left=$((365 * 86400))
if ((warned)); then
    kill -USR1 $step 2>/dev/null
    end=$(SLURM_TIME_FORMAT=%s squeue --noheader --jobs="$job" --format=%e)
    [[ ! $end =~ ^[0-9]+$ ]] || left=$((end - $(date +%s)))
    deadline=$((SECONDS + left * 9 / 10))
    while kill -0 $step 2>/dev/null && ((SECONDS < deadline)); do sleep 0.2; done
    if kill -0 $step 2>/dev/null; then
        echo "the ranks did not stop in time; the last checkpoint stands" >&2
        status=75
    else
        wait $step
        status=$?
    fi
fi

# 0 to 3 are proxfit's own verdicts, and 75 is a stop. Any other status is a lost rank or launcher.
((status > 3)) || exit "$status"
[[ -e $checkpoint || $(version_of "$output") == "$old_output" ]] || exit 0
if [[ $(version_of "$checkpoint") == "$old_checkpoint" ]]; then
    ((status == 75 || warned)) || exit "$status"
    if ((left < SECONDS)); then
        echo "a whole turn saved nothing, and so would the next; submit it with more --time" >&2
        exit "$status"
    fi
fi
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
