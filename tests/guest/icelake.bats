#!/usr/bin/env bats
# An Ice Lake server, with two NUMA nodes to a socket, on the newer kernel.
# shellcheck disable=SC2016 # jq has variables too

load common

setup_file() {
    boot_for_file icelake --kernel backport --machine icelake-sp --nodes 4
}

@test "newer kernel: cpustat, cputrack and trapstat" {
    each tick cycles 'if .set == 0 then exact("instructions"; 4e9) else exact("branches"; 8e8) end'
    each lwp_exit follow 'timed("cycles"; 2e9)'
    whole follow '(rows("lwp_exit") | length == 6) and (rows("lwp_exit") | sum("cycles")) == (rows("total") | sum("cycles"))'
    each tick traps "about(\"dtlb-miss\"; $(raw all 0xe08 0xe49))"
}

@test "newer kernel: hotplug" {
    recovers blink '.cpu == 3' 'exact("cycles"; 2e9)'
    each tick outage-bus 'exact("mem_reads"; 44e6)'
}

@test "slots leads the topdown events, even unasked" {
    split='is_split([40, 10, 20, 30]) and figure("retiring_pct"; 40) and ([.metrics[]] | add | near(100; 0.001))'
    each tick topdown ".estimated == null and $split"
    each total topdown-task "all(.estimated[]?; .coverage == 1) and $split"
    each tick topdown-alone 'exact("cycles"; 2e9) and is_exact("topdown-retiring") and about("topdown-retiring"; 4e9)'
}

@test "a controller's free-running twin is not counted too" {
    channels bandwidth 4 4e6 1.5e6
}

@test "with sub-NUMA clusters, traffic is by socket, and no node is guessed" {
    # A socket's members are its two channels and its energy counters.
    whole sockets '(first.topology | map(.node)) == [0, 1, 2, 3] and
        (rows("tick") | map([.socket, .node, .members]) == [[0, null, 3], [1, null, 3]])'
    refused nodes 2 "cannot be added up by 'node'.*socket"
}

@test "newer kernel: rdpmc" {
    holds own.out 'length == 80 and every(.read_calls == 0 and as_caused(.values[]))'
}
