# shellcheck shell=bash
# shellcheck source=tests/guest/jobs/common.bash
source "${BASH_SOURCE%/*}/common.bash"

record topdown cpustat --preset topdown 0.2 1
record topdown-task cputrack --preset topdown work spin 50
record topdown-alone cpustat -c cycles,topdown-retiring,sys 0.1 1
record cycles cpustat -c cycles,instructions,sys -c branches,sys 0.2 2
record follow cputrack -f -c cycles,0xff work threads 3 '{' spin 20 '}' fork 2 '{' '}'
record traps trapstat 0.2 1
record bandwidth busstat 0.1 1
json sockets busstat 0.1 1
try nodes busstat --by node 0.1 1
try own count 0xfe,0xfe events 40
start_recording blink cpustat -c cycles,sys 0.15 && blink 3 && finish
start_recording outage-bus busstat -r dram2 0.15 && outage 2 && finish
