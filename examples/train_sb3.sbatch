#!/usr/bin/env bash
# In examples/, run: sbatch train_sb3.sbatch checkpoints
#SBATCH --time=01:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
# Two minutes before the limit, signal this shell alone, so that environments' workers live on.
#SBATCH --signal=B:TERM@120

# The number of threads can change how sums are rounded, so it must be the same on every node.
export OMP_NUM_THREADS=1

python train_sb3.py "$@" &
training=$!
trap 'kill -TERM $training' TERM
wait $training
status=$?
# A signal ends the wait at once, while the training still writes its checkpoint.
if [ $status -gt 128 ]; then
  wait $training
  status=$?
fi

# 143 is 128 plus SIGTERM: the run is saved, and not finished.
if [ $status -eq 143 ]; then scontrol requeue "$SLURM_JOB_ID"; fi
exit $status
