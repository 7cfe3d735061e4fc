#!/bin/sh
# Every output is a copy of an input, so that no machine rounds it differently.
start=$1
read -r rate < input.txt
echo "$start $rate" >> "$SOLVER_CALLS"
printf 'time,level,other\n0,%s,%s\n2,%s,%s\n' "$start" "$rate" "$rate" "$start" > table.csv
printf '{"tank": {"rate": %s}}\n' "$rate" > result.json
printf '\001\002\003' > flags.bin
echo "start = $start"
echo "Normal termination"
