#!/bin/sh
# Profiles every job. Slurm's TaskProlog runs this as the user, and puts what it prints into the task's environment.
prefix=/opt/lekha
spools=/var/spool/lekha
logs=/site/lekha

# A step inherits all this from its batch script, and a user without a folder is not profiled.
case ${LD_PRELOAD:-} in *liblekha.so*) exit 0 ;; esac
[ -w "$logs/$SLURM_JOB_USER" ] || exit 0

echo "export LD_PRELOAD=$prefix/lib/liblekha.so${LD_PRELOAD:+:$LD_PRELOAD}"
echo "export LEKHA_SPOOL=$spools"
echo "export DARSHAN_LOGPATH=$logs/$SLURM_JOB_USER"
