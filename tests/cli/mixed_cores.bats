#!/usr/bin/env bats
# A hybrid CPU whose kinds of core hide behind one PMU.

load ../lib/monitors

OLD='this kernel does not tell'

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    "$PROJECT/tests/fixtures/machines/unpack" arrowlake-old-kernel root
    dry=(--sysroot root --dry-run)
}

configs() {
    opens .config cpustat --sysroot root --cpus 0 "$@"
}

@test "architectural events count under any name, and so does a code of the user's own" {
    same "$(configs -c cycles,branch-misses,INST_RETIRED.ANY,llc-miss,cpu/ref-cycles/)" '0x0 0x5 0xc0 0x412e 0x300'
    same "$(configs -c cycles,cmask=1)" 0x100003c
    same "$(configs -c r0e12,cpu/event=0x12,umask=0xe/)" '0xe12 0xe12'
}

@test "any other name is refused or missing, with the cause" {
    local name
    for name in dtlb-miss DTLB_LOAD_MISSES.WALK_COMPLETED L1-dcache-load-misses slots-retiring cpu/itlb-miss/; do
        refuses 1 "$OLD" cpustat "${dry[@]}" -c "$name"
    done
    refuses 2 "$OLD" cpustat "${dry[@]}" -c TOPDOWN_FE_BOUND.ICACHE
    refuses 125 "$OLD" cputrack "${dry[@]}" -c dtlb-miss true
    same "$(configs --preset cache 2>err | xargs -n1 | sort -u | xargs)" '0x1 0x412e'
    grep -q "missing l1d-miss: $OLD" err
}

@test "a vendor's table gives only its architectural events" {
    put tables/mapfile.csv GenuineIntel-6-C6,V1,/p.json,hybridcore,0x40,0x3,Core
    put tables/p.json '{"Events": [{"EventName": "P.ONLY", "EventCode": "0xd1", "UMask": "0x20"},
        {"EventName": "EVERY.CORE", "EventCode": "0xc4", "UMask": "0x00"}]}'
    same "$(configs --event-dir tables -c EVERY.CORE)" 0xc4
    refuses 1 "$OLD" cpustat "${dry[@]}" --event-dir tables -c P.ONLY
    cpustat --sysroot root --event-dir tables --list --format json >out 2>err
    holds out 'map(.name) | index("EVERY.CORE") and index("cycles") and (any(IN("P.ONLY", "dtlb-miss", "LLC-loads")) | not)'
    grep -q "$OLD" err
}

@test "--doctor says so" {
    cpustat --sysroot root --doctor >out
    grep -Eq "^kinds of core +no +$OLD" out
    grep -Eq '^preset branch +yes' out
    grep -Eq '^preset topdown +no' out
}

@test "a guest's driver takes every core for a P-core, which only the user can vouch for" {
    local pmus=root/sys/bus/event_source/devices
    mv $pmus/cpu $pmus/cpu_core
    put $pmus/cpu_core/cpus 0-3
    same "$(configs -c itlb-miss)" 0xe11
    printf 'flags\t\t: fpu hypervisor\n' >>root/proc/cpuinfo
    refuses 1 'the hypervisor may run' cpustat "${dry[@]}" -c itlb-miss
    refuses 1 'the hypervisor may run' cpustat "${dry[@]}" -c iTLB-load-misses
    put mine/pinned.events 'lone = cpu_atom'
    refuses 1 'the hypervisor may run' cpustat "${dry[@]}" --event-dir mine -c itlb-miss
    put mine/pinned.events 'lone = cpu_core'
    same "$(configs --event-dir mine -c itlb-miss)" 0xe11
    # A model that only the driver knows.
    sed -i 's/: 198$/: 250/' root/proc/cpuinfo
    refuses 1 'the hypervisor may run' cpustat "${dry[@]}" -c iTLB-load-misses
}

@test "a guest on a CPU with one kind of core keeps every name" {
    local pair
    for pair in sapphire-rapids:0xe11 alderlake-n:0xe85; do
        machine "${pair%:*}"
        printf 'flags\t\t: fpu hypervisor\n' >>"${pair%:*}/proc/cpuinfo"
        same "$(opens .config cpustat --sysroot "${pair%:*}" --cpus 0 -c itlb-miss)" "${pair#*:}"
    done
}
