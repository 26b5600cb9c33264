# shellcheck shell=bash
# A workload that turns memory-bound half way, seen in every way that reads PERF_METRICS.
# shellcheck source=tests/guest/jobs/common.bash
source "${BASH_SOURCE[0]%/*}/common.bash"

phases=(pose default spin 500 memory-bound spin 500)

# watch_change NAME TOOL ARGUMENT...: some ticks of each phase.
watch_change() {
    pose default
    start_recording "$@"
    ticks 12
    pose memory-bound
    ticks 8
    finish
}

watch_change rotated cpustat --cpus 1 --preset topdown --preset ipc 0.05
watch_change multiplexed cpustat --cpus 1 --multiplex --preset topdown --preset topdown 0.1

# The rival never reads, so the register holds all its slots whenever it is switched out.
pose default
taskset -c 0 perf stat -C 1 -o /dev/null -e '{slots,topdown-retiring,topdown-be-bound}' \
    work touch /tmp/rival await /tmp/enough &
work await /tmp/rival sleep 1000
watch_change shared cpustat --cpus 1 --preset topdown 0.1
try leaked taskset -c 0 cpustat --record leaked.json --cpus 1 -c topdown-retiring 0.1 10
: >/tmp/enough
wait

mkdir /sys/fs/cgroup/busy
(echo $BASHPID >/sys/fs/cgroup/busy/cgroup.procs && exec taskset -c 1 pose spin 100000) &
busy=$!
watch_change cgroup cpustat --cpus 1 --cgroup /sys/fs/cgroup/busy --preset topdown --preset ipc 0.05
watch_change attached cputrack -T 0.1 --preset topdown -p $busy
kill $busy

pose default
record whole cputrack -T 0.1 --preset topdown taskset -c 1 "${phases[@]}"
pose default
try pinned taskset -c 0 cputrack --record pinned.json -T 0.1 --preset topdown "${phases[@]}"
pose default
record turns cputrack -T 0.05 --preset topdown --preset ipc taskset -c 1 "${phases[@]}"
# The monitor takes the only CPU, so no read of its own finds the thread on the PMU.
pose default
try threads taskset -c 0 cputrack --record threads.json -f -T 0.1 --preset topdown "${phases[@]}"

pose default
try handle stretches handle topdown 20 : : : : : : : : 'pose memory-bound'
try regions stretches regions topdown 50 'pose default' 'pose memory-bound'
mv handle.out handle.json
mv regions.out regions.json

online 1 0
pose default
record exact cputrack -T 0.1 --preset topdown-events "${phases[@]}"
pose default
record alone cputrack -T 0.01 --preset topdown pose spin 1500 memory-bound spin 1500
