#!/usr/bin/env bats
# The machine changes under a monitor: hotplug, a rival for the counters, cgroups and cpusets.
# shellcheck disable=SC2016 # jq has variables too

load common

setup_file() {
    boot_for_file changes --machine skylake-sp --pose user=75
}

@test "cpustat: an offline CPU is missing, and counts again when it is back" {
    recovers outage '.cpu == 3' 'exact("cycles"; 2e9)'
    each tick outage '.cpu == 3 or exact("cycles"; 2e9)'
    says outage.out ' 3  tick +-$'
    says outage.out ' total +[0-9]+  # partial$'
    [[ $(grep -c offline outage.err) -eq 1 ]]
}

@test "cpustat: a CPU that goes and returns within one interval" {
    recovers blink '.cpu == 3' 'exact("cycles"; 2e9)'
}

@test "cpustat: a CPU that returns rejoins the rotation in step" {
    for name in outage-rotation blink-rotation; do
        recovers $name '.cpu == 3' 'if .set == 0 then exact("cycles"; 2e9) else exact("branches"; 8e8) end'
        whole $name 'rows("tick") | group_by(.time) | every(map(.set) | unique | length == 1)'
    done
}

@test "trapstat: hotplug" {
    for name in outage-traps blink-traps; do
        recovers $name '.cpu == 3' "exact(\"dtlb-miss\"; $(raw all 0xe08 0xe49))"
    done
    whole outage-traps 'rows("tick") | map(select(.cpu == 3)) | any(missing("timer"; "offline")) and last.missing == null'
}

@test "busstat: a device goes on counting when the CPU that reads it goes offline" {
    each tick outage-bus 'exact("mem_reads"; 33e6)'
}

@test "busstat: a turn holds nothing from before it began, though hotplug wakes resting counters" {
    # The kernel moves a group's members one by one, so only its leader is exact across the move.
    each tick blink-bus 'about("mem_reads"; 33e6) and about("mem_writes"; 11e6) and
        if .set == 0 then exact("mem_reads"; 33e6) else exact("mem_writes"; 11e6) end'
    whole blink-bus 'rows("tick") | (map(.seconds) | add) < last.time + 0.1'
}

@test "busstat: a socket with no CPU online is missing until one returns" {
    recovers outage-socket true 'exact("mem_reads"; 33e6)'
}

@test "busstat: rotation goes on when the reading CPU leaves, and another of its socket returns" {
    # Resting sets that the move wakes share the counters, until each has had its turn.
    recovers heir-rotation true '([["mem_reads", 33e6], ["mem_writes", 11e6], ["0x11", 198e3]][.set] as [$key, $rate] |
        exact($key; $rate) or scaled($key; $rate) or missing($key; "never got a counter"))'
    whole heir-rotation 'rows("tick") | map(.set) == [range(length) % 3] and (.[-3:-1] | every(exact("0x21"; 374e3)))'
}

@test "trapstat: hotplug while its groups share the counters" {
    recovers blink-tlb '.cpu == 3' "(scaled(\"dtlb-miss:u\"; $(raw user 0xe08 0xe49)) or .seconds < 0.2)"
}

@test "busstat: a counter that goes backwards is missing, and stays out of the totals" {
    whole slip 'rows("tick") | map(select(.device == "dram0") |
        if missing("mem_reads"; "impossible") then "-" elif exact("mem_reads"; 3e6) then "+" else "?" end) | add | test("^[+]+-+[+]+$")'
    whole slip 'map(select(.device == "dram0")) | (rows("tick") | sum("mem_reads")) as $sum |
        rows("total") | every(.counts.mem_reads == $sum and .partial.mem_reads != null)'
}

@test "busstat: a channel with an impossible rate is flagged, and left out of its socket" {
    each tick phantom 'if .device == "power" then .missing == null
        elif .device | test("[02]$") then missing("mem_reads"; "impossible") and .metrics.read_bytes_per_s == null
        else exact("mem_reads"; 3e6 * (2 + 10 * .socket)) end'
    says phantom.err 'impossible value'
    says phantom.out '^ +[0-9.]+ +0 +[0-9]{9} +[0-9]{8,9} +[0-9.]+ +[0-9.]+  # partial$'
}

@test "sparse CPU numbers" {
    whole sparse 'rows("tick") | map(.cpu) == [0, 2, 3] and every(exact("cycles"; 2e9))'
    refused offline-named 2 'CPU 1 is not online'
}

@test "a group that a pinned rival leaves no room for is split from the start" {
    each tick rival-before 'if .cpu == 0 then exact("cycles"; 2e9) else scaled("cycles"; 2e9) and scaled("branch-misses"; 16e6) end'
    cpustat --replay rival-before.json --by system --format json >rival-sum.json
    holds rival-sum.json "rows(\"tick\") | every(.counts.cycles == $(jq -s 'map(select(.type == "tick").counts.cycles) | add' rival-before.json) and
        .estimated.cycles.coverage < 1)"
    each exit rival-task '.seconds = .counts["task-clock"] / 1e9 | scaled("cycles"; 2e9) and scaled("branch-misses"; 16e6)'
}

@test "a group that a later rival starves is split, and never reads 0" {
    whole rival-after 'rows("tick") | (first | exact("cycles"; 2e9)) and any(scaled("cycles"; 2e9) and scaled("branch-misses"; 16e6) and
        .estimated.cycles.coverage != .estimated["branch-misses"].coverage) and
        every(.counts.cycles > 0 or missing("cycles"; "never got a counter"))'
}

@test "each cgroup counts only its own tasks" {
    whole cgroups 'rows("tick") | length == 8 and every(timed("cycles"; 2e9) and
        if .cgroup == "busy" and .cpu == 2 then .counts["0xff"] > .seconds * 0.25e9 else .counts.cycles == 0 end)'
}

@test "trapstat -C follows a cpuset" {
    whole cpuset-traps 'rows("tick") | map(.cpu) == [2]'
    whole cpuset-moves 'rows("tick") | group_by(.time) | map(map(.cpu)) | first == [2] and last == [1, 3]'
}

@test "cpustat works from inside a cpuset" {
    each tick cpuset-inside 'exact("cycles"; 2e9)'
    refused cpuset-soak 1 'cpuset with --cpus'
}

@test "cpustat -s spins an idle-class thread on the CPU" {
    says soak.threads '^R 1 5$'
    each tick soak 'exact("cycles"; 5e8)'
}

@test "recordings with missing and estimated counts replay to the live text" {
    for name in outage outage-rotation rival-after cgroups; do
        replays $name cpustat
    done
    replays outage-socket busstat
    replays outage-traps trapstat -e dtlb-miss,timer
    replays cpuset-moves trapstat -e dtlb-miss
}

@test "the library counts a cgroup" {
    awk 'NR == 1 { cycles = $1 } NR == 2 { is_right = $1 > 1e7 && $2 == "exact" && (cycles - 2 * $1) ^ 2 < 100 }
        END { exit !is_right }' library-cgroup.out
    grep -q ' partial ' library-new-cpu.out
    # The cgroup's directory then opens as descriptor 0.
    awk 'NR == 1 { is_empty = $1 == 0 && $2 == "exact" } END { exit !is_empty }' library-closed-input.out
}

@test "power is missing while its socket is offline, and is counted again afterwards" {
    recovers outage-energy '.socket == 1' '.counts["energy-pkg"] > 0'
    recovers outage-power '.socket == 1 and .device == "power"' '.counts["energy-pkg"] > 0'
}

@test "a CPU that was offline at the start is counted once it is online" {
    whole late 'rows("tick") | .[0:3] as $first | .[-4:] as $last |
        ($first | map(.cpu)) == [0, 1, 2] and ($last | map(.cpu)) == [0, 1, 2, 3] and
        ($last | map(.set) | unique | length) == 1 and ($last | every(.counts[] > 0))'
    whole late-tlb 'rows("tick") | map(select(.cpu == 1)) | every(.counts["dtlb-miss:k"] > 0)'
}
