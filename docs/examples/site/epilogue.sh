#!/bin/sh
# Turns the spools that a user's killed jobs left on this node into logs. Spools of running jobs are left alone.
# Usage: epilogue.sh [USER], as root or as that user. Slurm names the user in SLURM_JOB_USER.
# It always exits with 0, since a failed epilogue takes the node out of service.
prefix=/opt/lekha
spools=/var/spool/lekha
logs=/site/lekha
seconds=25

PATH=/usr/sbin:/usr/bin:/sbin:/bin
user=${1:-${SLURM_JOB_USER:-}}
uid=$(id -u -- "$user") || exit 0

# A spool names the path of its log, and its owner can put any path there. So root never opens one.
if [ "$(id -u)" != "$uid" ]; then
    timeout -s KILL "$seconds" \
        setpriv --reuid "$uid" --regid "$(id -g -- "$user")" --init-groups --reset-env -- "$0" "$user"
    exit 0
fi

umask 077
cd "$spools" || exit 0
for spool in lekha-"$uid"-*.spool; do
    # Others may make files and links of such a name.
    [ -n "$(find "$spool" -prune -type f -uid "$uid" -links 1 2>/dev/null)" ] || continue
    "$prefix/lib/lekha/lekha-pack" "$spools/$spool" && continue

    # The log cannot go where the run wanted it. Status 3 means that the intact part of a damaged spool was saved.
    rescued=$logs/$user/${spool%.spool}.lekha
    "$prefix/bin/lekha-convert" "$spool" "$rescued"
    case $? in
    0 | 3) rm -f "$spool" && echo "lekha: saved $spools/$spool as $rescued" >&2 ;;
    esac
done
exit 0
