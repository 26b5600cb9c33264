#!/usr/bin/env bats
# A Zen 2 server, in a virtual machine that passes its counters through.
# shellcheck disable=SC2016 # jq has variables too

load common

setup_file() {
    boot_for_file amd --machine milan --cpu EPYC-Rome,+hypervisor --pose user=75
}

@test "AMD: six counters hold six events" {
    each tick six 'exact("cycles"; 2e9) and exact("branches"; 8e8) and exact("cache-misses"; 20e6)'
}

@test "AMD: the NMI watchdog leaves five of them" {
    each tick five 'exact("cycles"; 2e9) and exact("cache-misses"; 20e6)'
    each tick beside-watchdog 'scaled("cycles"; 2e9) and scaled("cache-misses"; 20e6)'
}

@test "a PMU that CPUID's architectural leaf denies is found by opening events" {
    says cpu.flags ' hypervisor'
    run ! grep -q arch_perfmon cpu.flags
    says doctor.out '^hardware events +yes +PMU cpu, with 5 general counters free'
    each tick default 'exact("cycles"; 2e9)'
}

@test "AMD: wide event codes are split across the field, and libpfm4 gives names" {
    each tick wide "exact(\"0x1c2\"; $(rig_core_rate 0x1000000c2 amd)) and
        exact(\"cpu/event=0x28f,umask=3/\"; $(rig_core_rate 0x20000038f amd)) and
        exact(\"RETIRED_TAKEN_BRANCH_INSTRUCTIONS\"; $(rig_core_rate 0xc4 amd))"
}

@test "AMD: what the CPU cannot give is missing, not guessed" {
    each tick branch 'figure("branch_pct"; 20)'
    refused topdown 1 'no equivalent'
    each tick tlb '.counts["dtlb-miss:u"] > 0 and missing("dtlb-walk-cycles:u"; "no equivalent") and .metrics.dtlb_walk_user_pct == null'
}

@test "AMD: the data fabric gives reads and writes as one sum, eight channels on four counters" {
    whole bandwidth 'rows("tick") | map(select(.device != "power")) | length == 16 and
        every(scaled("mem_accesses"; 1e6 * (1 + (.device[4:] | tonumber) % 8) * (1 + 10 * .socket)))'
    says bandwidth.out 'socket +access_bytes_per_s +pkg_watts$'
    refused reads 2 'use mem_accesses'
}

@test "callstat counts and times on the older kernel too" {
    command -v callstat || skip 'callstat was not built'
    whole callstat 'rows("call") | map(select(.name == "getppid" or .name == "syscall") | [.calls, .untimed]) == [[200, null], [200, null]]'
}
