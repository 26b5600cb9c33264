# shellcheck shell=bash
# shellcheck source=tests/guest/jobs/common.bash
source "${BASH_SOURCE%/*}/common.bash"

# perf's names for this machine's events.
# shellcheck source=/dev/null
source "$job/perf-names"

record pairs cpustat -c pic0=cycles,pic1=instructions,sys -c pic0=branches,pic1=branch-misses,sys 0.15 2
program=(work faults 3000 spin 150 threads 2 '{' spin 20 '}' fork 2 '{' spin 20 '}' exit 7)
try track taskset -c 0 cputrack --record track.json -o - -c pic0=Cycle_cnt,pic1=Instr_cnt,pic2=0xff "${program[@]}"
record modes cputrack -T 0 -c 0xff:u,0xff:k,task-clock pose spin 200
record bus busstat -w "dram0,${bus_events:?}" 0.1 1
record bandwidth busstat 0.4 1
record traps trapstat -e itlb-miss,dtlb-miss,page-fault 0.2 1
record faults trapstat "${program[@]}"
record topdown cpustat --preset topdown 0.3 1
record branch cpustat --preset branch 0.1 1
try own count 0xfe,0xfe events 40

second_opinion perf-cpus -a -A -e "cycles,instructions,branches,branch-misses,${tlb_names:?}${bus_names:+,$bus_names}" sleep 0.2
second_opinion perf-task -e page-faults,cycles:u,instructions:u "${program[@]}"
perf --version >perf.version
dmesg | grep -E 'Performance Events|NMI watchdog|unchecked MSR|NMI received' >kernel.log
