# shellcheck shell=bash
# shellcheck source=tests/guest/jobs/common.bash
source "${BASH_SOURCE%/*}/common.bash"

record cpus cpustat -c cycles,instructions,0xff,sys 0.1 1
json kinds cpustat --by kind -c cycles,0xff,sys 0.1 1
json cores cpustat --by core -c cycles,0xff,sys 0.1 1
record split cpustat -c cycles,instructions,branches,branch-misses,cache-references,cache-misses,ref-cycles,0xff,0x1c4,sys 0.4 1
record one-kind cpustat -c cpu_atom/event=0xc0/,cycles,sys 0.1 1
record topdown cpustat --preset topdown 0.3 1
record tlb trapstat -t 0.4 1
mover=(taskset -c 0 work spin 100 exec taskset -c 3 work spin 100)
record moves cputrack -T 0 -c cycles,instructions,0xff,cpu_core/event=0xff/,cpu_atom/event=0xff/,sys "${mover[@]}"
record moves-follow cputrack -f -T 0 -c cycles,instructions,0xff,sys "${mover[@]}"
record moves-topdown cputrack -T 0 --preset topdown "${mover[@]}"
try on-atom taskset -c 3 cputrack --record on-atom.json -c cycles,0xff,sys work spin 20
try on-atom-topdown taskset -c 3 cputrack --record on-atom-topdown.json --preset topdown work spin 100
try on-core-topdown taskset -c 0 cputrack --record on-core-topdown.json --preset topdown work spin 100
record table cpustat -c BR_INST_RETIRED.NEAR_CALL,sys 0.1 1
try unknown cpustat -c UOPS_DISPATCHED.PORT_0 0.1 1
record bandwidth busstat 0.1 1
try doctor cpustat --doctor
start_recording outage cpustat -c cycles,sys 0.15 && outage 3 && finish
