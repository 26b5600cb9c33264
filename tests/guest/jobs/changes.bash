# shellcheck shell=bash
# shellcheck source=tests/guest/jobs/common.bash
source "${BASH_SOURCE%/*}/common.bash"

# These fill the general counters, since the NMI watchdog has the fixed one for cycles.
four=cycles,branches,branch-misses,cache-misses,sys

start_recording outage cpustat -c cycles,sys 0.15 && outage 3 && finish
start_recording blink cpustat -c cycles,sys 0.15 && blink 3 && finish
start_recording outage-rotation cpustat -c cycles,instructions,sys -c branches,sys 0.15 && outage 3 && finish
start_recording blink-rotation cpustat -c cycles,instructions,sys -c branches,sys 0.15 && blink 3 && finish
start_recording outage-traps trapstat -e dtlb-miss,timer 0.15 && outage 3 && finish
start_recording blink-traps trapstat -e dtlb-miss,timer 0.15 && blink 3 && finish
# CPU 2 reads the second socket's uncore, and then CPU 3 does.
start_recording outage-bus busstat -r dram2 0.15 && outage 2 && finish
start_recording blink-bus busstat -w dram2,pic0=mem_reads,pic1=mem_writes -w dram2,pic0=mem_writes,pic1=mem_reads 0.5 && blink 3 && finish
start_recording outage-socket busstat -r dram2 0.15 && online 3 0 && outage 2 && finish
online 3 1
# Three sets that each fill the counters. The socket's other CPU is the one that comes back.
turns=()
for event in mem_reads mem_writes 0x11; do
    turns+=(-w "dram2,pic0=$event,pic1=0x21,pic2=0x22,pic3=0x23")
done
start_recording heir-rotation busstat "${turns[@]}" 0.15 && online 2 0 && ticks 4 && outage 3 && finish
online 2 1
start_recording blink-tlb trapstat -t 0.3 && blink 3 && finish

# The first controller runs backwards for a while. Then it gains a register's width at each reading.
slip() {
    echo "$(</sys/bus/event_source/devices/uncore_imc_0/type),$1" >/sys/module/rigpmu/parameters/slip
}
start_recording slip busstat -r dram 0.1 && slip -$((1 << 32)) && ticks 2 && slip 0 && ticks 2 && finish
slip $((1 << 48))
record phantom busstat 0.1 1
slip 0

online 1 0
record sparse cpustat -c cycles,sys 0.1 1
try offline-named cpustat --cpus 1 -c cycles 0.1 1
online 1 1

pin 1
record rival-before cpustat --cpus 0,1 -c "$four" 0.3 1
try rival-task taskset -c 1 cputrack --record rival-task.json -T 0 -c "$four,task-clock" work spin 300
unpin
start_recording rival-after cpustat --cpus 1 -c "$four" 0.2
pin 1
ticks 4
finish
unpin

cgroups=/sys/fs/cgroup
echo +cpuset >$cgroups/cgroup.subtree_control
mkdir $cgroups/{busy,empty}
echo 2 >$cgroups/busy/cpuset.cpus
inside() (
    echo $BASHPID >$cgroups/busy/cgroup.procs && exec "$@"
)
inside work touch /tmp/spinning spin 600000 &
work await /tmp/spinning
record cgroups cpustat --cgroup busy --cgroup $cgroups/empty -c cycles,0xff,sys 0.3 1
sleep 0.5 | count cycles,0xff,sys cgroup busy >library-cgroup.out
count cycles,0xff,sys cgroup empty <&- >library-closed-input.out
online 3 0
# A write of more than the pipe holds ends only once the counters are open.
{ head -c 100000 /dev/zero && online 3 1; } | count cycles,sys cgroup busy >library-new-cpu.out
echo 1 >$cgroups/busy/cgroup.kill
wait
record cpuset-traps trapstat -C busy -e dtlb-miss 0.1 1
start_recording cpuset-moves trapstat -C busy -e dtlb-miss 0.15
echo 1,3 >$cgroups/busy/cpuset.cpus
ticks 3
finish
try cpuset-inside inside cpustat --record cpuset-inside.json -c cycles,sys 0.1 1
try cpuset-soak inside cpustat -s -c cycles,sys,nouser 0.1 1

start_recording soak cpustat --cpus 1 -s -c cycles,sys,nouser 0.1
# State, CPU and scheduling policy.
cut -d' ' -f3,39,41 /proc/"$monitor"/task/*/stat >soak.threads
finish

# The RAPL driver crashes the kernel if it is opened for a socket that is offline.
start_recording outage-power busstat 0.15 && online 3 0 && outage 2 && finish
start_recording outage-energy busstat -w power,pic0=energy-pkg 0.15 && outage 2 && finish
start_recording late cpustat -c cycles,sys -c branches,sys 0.15 && online 3 1 && ticks 4 && finish
online 1 0
start_recording late-tlb trapstat -t 0.3 && online 1 1 && ticks 3 && finish
