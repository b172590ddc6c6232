#!/bin/sh
# Gathers the results in one table.
set -eu
echo 'step temperature' >temperatures.txt
sort -n frame.*.result >>temperatures.txt
