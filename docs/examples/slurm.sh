#!/usr/bin/env bash
# Usage, with the environment that holds forseti-dist[cluster] active and visible on every node:
#   sbatch docs/examples/slurm.sh JOB [forseti run's options]
# If the allocation ends first, submit it again: the study resumes.
# Its syntax has been checked, but it has never been run under SLURM.
#SBATCH --job-name=forseti
#SBATCH --nodes=4
#SBATCH --exclusive
#SBATCH --time=02:00:00
#SBATCH --signal=B:TERM@60
set -euo pipefail

# srun hands the environment on, so the token is on no command line.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0

# This script runs on the first node, which becomes the head.
address="$(hostname):6379"
ray start --head --port=6379 --include-dashboard=false --num-cpus="$SLURM_CPUS_ON_NODE"

# The other nodes are used as they join. SLURM ends all of Ray with the allocation.
others=$((SLURM_JOB_NUM_NODES - 1))
if ((others > 0)); then
    srun --nodes="$others" --ntasks="$others" --exclude="$SLURMD_NODENAME" --cpu-bind=none \
        ray start --address="$address" --block &
fi

# With exec, the warning signal reaches forseti, which stores what is finished.
exec forseti run "$@" --address "$address"
