# shellcheck shell=bash
# shellcheck source=tests/guest/jobs/common.bash
source "${BASH_SOURCE%/*}/common.bash"

PMUS=/sys/bus/event_source/devices

# traced NAME COMMAND...: as try, with its calls of perf_event_open and ioctl in NAME.calls.
traced() {
    try "$1" strace -v -o "$1.calls" -e trace=perf_event_open,ioctl "${@:2}"
}

# pmu NAME ALIAS...: a device whose events are all the time-stamp counter.
pmu() {
    local alias
    mkdir -p "/tmp/pmus/$1/events"
    cp $PMUS/msr/type "/tmp/pmus/$1"
    for alias in "${@:2}"; do echo config=0 >"/tmp/pmus/$1/events/$alias"; done
}

ls $PMUS >pmus.out
record branch cpustat --preset branch 0.1 1
record named cpustat -c cycles,INST_RETIRED.ANY,sys 0.1 1
record traps trapstat 0.1 1
try topdown cpustat --preset topdown 0.1 1
try track cputrack -c dtlb-miss true
try top cputop -c itlb-miss true
try library count dtlb-miss faults 1
try doctor cpustat --doctor
LIBPFM_FORCE_PMU=skl try pfm cpustat -c MEM_LOAD_RETIRED:L3_MISS 0.1 1
LIBPFM_FORCE_PMU=skl try pfm-modifier cpustat -c INSTRUCTION_RETIRED:mg=1 0.1 1
LIBPFM_FORCE_PMU=skl try list cpustat --list

try no-pebs cputop -c cycles:pp true
# The driver refuses what this offers.
echo 3 >/tmp/max_precise
mount --bind /tmp/max_precise $PMUS/cpu/caps/max_precise
traced pebs cputop -c cycles:pp true
traced best cputop -c cycles:P true

pmu ali_drw_21000 hif_rd hif_wr hif_rmw
echo 1 >/tmp/pmus/ali_drw_21000/cpumask
pmu arm_dmc620_10008c000 clkdiv2_rdwr
cp $PMUS/msr/type msr.out
mount --bind /tmp/pmus $PMUS
traced yitian busstat --record yitian.json -r dram0 0.05 3
start_recording first busstat -r dram0 0.05
traced second busstat -w ali_drw_21000,pic0=hif_rd 0.05 1
finish
rm -r /tmp/pmus/ali_drw_21000
json altra busstat 0.1 1
