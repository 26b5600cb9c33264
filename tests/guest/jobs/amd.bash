# shellcheck shell=bash
# shellcheck source=tests/guest/jobs/common.bash
source "${BASH_SOURCE%/*}/common.bash"

six=cycles,instructions,branches,branch-misses,cache-references,cache-misses,sys

record beside-watchdog cpustat -c $six 0.4 1
record five cpustat -c cycles,instructions,branches,branch-misses,cache-misses,sys 0.1 1
record default cpustat 0.1 1
try doctor cpustat --doctor
grep -m1 ^flags /proc/cpuinfo >cpu.flags
record wide cpustat -c 0x1c2,cpu/event=0x28f,umask=3/,RETIRED_TAKEN_BRANCH_INSTRUCTIONS,sys 0.1 1
record branch cpustat --preset branch 0.1 1
try topdown cpustat --preset topdown 0.1 1
record tlb trapstat -t 0.4 1
record bandwidth busstat 0.4 1
try reads busstat -w dram0,pic0=mem_reads 0.1 1

echo 0 >/proc/sys/kernel/nmi_watchdog
record six cpustat -c $six 0.1 1

try callstat callstat -S -L -u libc:syscall --format json -o callstat.json work threads 2 '{' calls 100 '}'
