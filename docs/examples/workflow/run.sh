#!/bin/sh
# Profiles a workflow of three stages in the working directory, and sums it up in workflow.json.
# Needs lekha's commands and LAMMPS (lmp) on the PATH.
set -eu
here=$(dirname "$0")

lekha-run -o simulate.lekha --component simulate -- lmp -screen none -in "$here/melt.in"
lekha-run -o analyse.lekha --component analyse -- python3 "$here/analyse.py" frame.*.txt
lekha-run -o publish.lekha --component publish -- sh "$here/publish.sh"

lekha-merge --output workflow.lekha simulate.lekha analyse.lekha publish.lekha
lekha-to-json --layout workflow -w "$here/description.json" -o workflow.json workflow.lekha
