#!/usr/bin/env bats
# An Alder Lake client, which libpfm4 does not know. CPUs 0 and 1 are P-cores, 2 and 3 E-cores.
# shellcheck disable=SC2016 # jq has variables too

load common

setup_file() {
    boot_for_file hybrid --machine alder-lake --pose user=75
}

core='is_split([40, 10, 20, 30])'
atom='figure("retiring_pct"; 25) and figure("bad_spec_pct"; 5) and figure("frontend_pct"; 30) and figure("backend_pct"; 40)'

@test "hybrid: one name counts on every kind of core" {
    whole cpus 'rows("tick") | length == 4 and every(if .cpu < 2 then exact("cycles"; 2e9) and exact("instructions"; 4e9)
        else exact("cycles"; 1e9) and exact("instructions"; 1e9) end)'
    whole kinds 'rows("tick") | length == 2 and any(timed("cycles"; 2e9)) and any(timed("cycles"; 1e9))'
    whole cores 'rows("tick") | map(.core) == [0, 1, 2, 3] and every(timed("cycles"; if .core < 2 then 2e9 else 1e9 end))'
}

@test "hybrid: a set is split only on the kind with too few counters" {
    each tick split 'if .cpu < 2 then exact("ref-cycles"; 1e9) else scaled("cycles"; 1e9) and scaled("ref-cycles"; 1e9) end'
}

@test "hybrid: one kind's event is not shown as 0 on the other" {
    each tick one-kind 'if .cpu < 2 then .counts["cpu_atom/event=0xc0/"] == null else exact("cpu_atom/event=0xc0/"; 1e9) end'
    each tick tlb 'if .cpu < 2 then .metrics.dtlb_walk_user_pct > 0
        else missing("dtlb-walk-cycles:u"; "kind of core") and .counts["dtlb-miss:u"] > 0 end'
}

@test "hybrid: topdown uses each kind's own events" {
    each tick topdown "if .cpu < 2 then $core else $atom end"
    each total on-core-topdown "$core"
    each total on-atom-topdown "$atom"
    each total moves-topdown '(.metrics.retiring_pct | between(25.1; 39.9)) and ([.metrics[]] | add | near(100; 0.001))'
}

@test "hybrid: a task that moves between kinds is added up, not scaled" {
    each total moves '.estimated == null and (.counts | .["cpu_core/event=0xff/"] as $core | .["cpu_atom/event=0xff/"] as $atom |
        $core > 0 and $atom > 0 and .["0xff"] == $core + $atom and .cycles == 2 * $core + $atom and .instructions == 4 * $core + $atom)'
    # Cycles less nanoseconds is the time on P-cores.
    each total moves-follow '.estimated == null and (.counts | (.cycles - .["0xff"]) as $core |
        $core > 0 and $core < .["0xff"] and .instructions == 3 * $core + .["0xff"])'
    each total on-atom '.counts.cycles > 0 and timed("cycles"; 1e9)'
}

@test "hybrid: without libpfm4, our tables give names, and others are refused" {
    says doctor.out '^libpfm4 names +no'
    says doctor.out 'cpu_atom, with 6 general counters'
    says doctor.out 'cpu_core, with 8 general counters'
    each tick table "exact(\"BR_INST_RETIRED.NEAR_CALL\"; if .cpu < 2 then $(raw all 0x2c4) else $(rig_core_rate 0xf9c4 atom) end)"
    refused unknown 2 'unknown event.*--event-dir'
}

@test "hybrid: an E-core returns as an E-core" {
    recovers outage '.cpu == 3' 'exact("cycles"; 1e9)'
}

@test "a client's memory controllers are counted once" {
    channels bandwidth 2 4e6 1.5e6
}

@test "hybrid: recordings replay to the live text" {
    for name in one-kind topdown split; do
        replays $name cpustat
    done
    replays tlb trapstat
}
