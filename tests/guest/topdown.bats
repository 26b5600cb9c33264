#!/usr/bin/env bats
# Intel's top-down fractions must follow a workload from 40/10/20/30 to 4/2/4/90.

load common

setup_file() {
    boot_for_file topdown --machine sapphire-rapids --cpus 2
}

# follows NAME: its ticks start in the first phase and end in the second, with a brief change.
follows() {
    whole "$1" 'rows("tick") | map(select(.set == 0).metrics.backend_pct // empty |
        if near(30; 5) then "a" elif near(90; 5) then "b" else "?" end) |
        add | test("^a+[?]{0,2}b+$")'
}

@test "cpustat follows the change when sets take turns, and its counts are exact" {
    follows rotated
    whole rotated 'rows("tick") | any(.set == 0 and is_exact("slots-backend"))'
}

@test "cpustat follows it when the kernel multiplexes the group" {
    follows multiplexed
}

@test "cpustat follows it beside another program's top-down group" {
    follows shared
}

# A group that counted no slot in its last turn gets the rival's from the driver.
@test "in user mode alone, no tick has the rival's slots" {
    whole leaked 'rows("tick") | every(missing("topdown-retiring"; "topdown-events|never got") or
        (.counts["topdown-retiring"] | between(0; 1e9)))'
}

@test "cpustat follows it in a cgroup" {
    follows cgroup
}

@test "cputrack follows it in a command, and calls the figures estimates" {
    follows whole
    each exit whole '(.metrics.backend_pct | between(38; 70)) and .estimated["slots-backend"] != null'
}

@test "cputrack follows it under taskset" {
    follows pinned
}

@test "cputrack follows it when sets take turns" {
    follows turns
}

@test "cputrack follows it in a running process" {
    follows attached
}

@test "cputrack -f follows it in a thread that is never on a CPU when read" {
    follows threads
    each total threads '.metrics.backend_pct | between(38; 70)'
}

@test "a handle that is reset, started and stopped shows only the last stretch" {
    whole handle 'last | .quality == 0 and (.metrics.backend_pct | near(90; 2))'
}

@test "each region has its own fractions" {
    whole regions 'rows("total") | map(.metrics.backend_pct) |
        (.[0] | near(30; 2)) and (.[1] | near(90; 2))'
}

@test "fractions that could not be reset are missing, with the way that works" {
    whole alone 'rows("tick") | .[-20:] | all(.metrics.backend_pct | . == null or near(90; 15)) and
        any(missing("slots-backend"; "--preset topdown-events"))'
    each exit alone 'missing("slots-backend"; "--preset topdown-events")'
}

@test "that way follows the change, and is exact" {
    follows exact
    whole exact 'rows("tick") | every(.estimated == null) and (first |
        figure("retiring_pct"; 40) and figure("bad_spec_pct"; 10) and figure("frontend_pct"; 20))'
}
