#!/usr/bin/env bats
# Machines that need a boot for one question each.
# shellcheck disable=SC2016 # jq has variables too

load common

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

@test "a CPU that no table knows: generic events work, and no vendor's name is guessed" {
    boot unknown --cpu Skylake-Server,model=250
    each tick default 'exact("cycles"; 2e9) and figure("ipc"; 2)'
    refused cache 1 'the PMU cpu does not support it'
    refused vendor 2 'unknown event.*--event-dir'
    channels bandwidth 4 3e6 1e6
}

@test "a CPU that only the kernel knows: a preset takes the driver's cache events" {
    boot unknown --cpu Skylake-Server,model=44 --cpus 2
    each tick cache '.metrics.l1d_mpki > 0 and .metrics.l2_mpki == null'
}

@test "no PMU: defaults fall back and say so, and named events are errors" {
    boot no-pmu --machine no-pmu
    each tick default 'is_exact("context-switches")'
    says default.err 'no hardware PMU'
    each total track '.counts["page-faults"] | between(1000; 1200)'
    each tick nodes 'is_exact("local_allocs")'
    says nodes.err 'not memory traffic'
    each tick traps 'missing("dtlb-miss"; "no hardware PMU")'
    refused named 1 'no hardware PMU'
    refused named-track 125 'no hardware PMU'
    [[ ! -e ran.anyway ]]
    refused named-dram 1 'no memory-controller PMU'
    refused tlb 1 'no hardware PMU'
    says doctor.out '^hardware events +no '
}

@test "64 CPUs: a low soft limit on descriptors is raised, and a low hard limit explained" {
    boot large --cpus 64
    whole soft 'rows("tick") | map(.cpu) == [range(64)] and every(exact("cycles"; 2e9) and exact("branch-misses"; 16e6))'
    refused hard 1 'limit is 64 and about 2[5-9][0-9] are needed'
    refused hard-traps 1 'limit is 64 and about [0-9]+ are needed'
    whole sockets 'rows("tick") | map([.socket, .members]) == [[0, 32], [1, 32]]'
}
