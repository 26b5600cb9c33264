#!/usr/bin/env bats
# shellcheck disable=SC2154
# Each modifier, attribute and term of a spec is honoured or refused, and never dropped.

load ../lib/monitors

# pmus_of MACHINE: its PMUs stand in for the host's, since cputop has no --sysroot.
pmus_of() {
    cover_pmus
    machine "$1"
    cp -r "$1"/sys/bus/event_source/devices/. pmus
}

# precise SPEC [OPTION...]: the precise_ip and mode that cputop would ask for.
precise() {
    "${covered[@]}" cputop --dry-run --format json -c "$@" | jq -rs 'first | [.precise_ip, .mode | values] | join(":")'
}

# imprecise SPEC WORDS [OPTION...]
imprecise() {
    refuses 1 "$2" "${covered[@]}" cputop --dry-run -c "$1" "${@:3}"
}

@test "PEBS: each p is a level, up to the PMU's highest, which P asks for" {
    pmus_of skylake
    put pmus/cpu/caps/max_precise 3
    same "$(precise cycles)" user
    same "$(precise cycles:p)" 1:user
    same "$(precise cycles:kpp)" 2:kernel
    same "$(precise cpu/event=0xc0,umask=1/ppp)" 3:user
    put pmus/cpu/caps/max_precise 2
    same "$(precise cycles:P)" 2:user
    imprecise cycles:ppp 'highest precision is :pp;'
    refuses 2 'write the precision as' "${covered[@]}" cputop --dry-run -c cycles:pppp
}

@test "IBS: what its driver would refuse or alter is refused" {
    pmus_of zen4
    put pmus/ibs_op/type 90
    same "$(precise cycles:P)" 2:all
    same "$(precise r0c1:p --period 160000)" 1:all
    imprecise cycles:ppp 'highest precision is :pp;'
    imprecise cycles:upp 'cannot leave out user or kernel mode'
    imprecise instructions:p 'only cycles and micro-ops'
    imprecise cycles:p 'a multiple of 16' --period 100003
}

@test "p is refused where the kernel would ignore it" {
    pmus_of neoverse-n1
    imprecise cycles:pp 'neither PEBS nor IBS'
    imprecise cycles:P 'neither PEBS nor IBS'
    refuses 2 'only the cores' "${covered[@]}" cputop --dry-run -c cpu-clock:p
}

@test "what only sampling can honour is refused in a count" {
    machine skylake
    refuses 2 'use cputop' cpustat --sysroot skylake --dry-run -c cycles:pp
    refuses 2 'use cputop' cputrack -c page-faults:P true
    refuses 2 'use cputop' cpustat --sysroot skylake --dry-run -c cpu/event=0xc0,period=1000/
    refuses 2 'use cputop' busstat --sysroot skylake --dry-run -w uncore_imc,pic0=data_reads:p
}

@test "one mode is refused of what counts all modes together" {
    local words='cannot tell user mode from kernel mode'
    machine skylake
    refuses 2 "$words" cputrack -c task-clock:u true
    refuses 2 "$words" cputrack -c cs,task-clock,sys,nouser true
    refuses 2 "$words" cpustat --sysroot skylake --dry-run -c uncore_imc/data_reads/k
    refuses 2 "$words" busstat --sysroot skylake --dry-run -w dram0,pic0=mem_reads,nouser
    refuses 2 "$words" busstat --sysroot skylake -w node0,pic0=numa_hit,nouser
    refuses 2 'takes no attributes' busstat --sysroot skylake -w node0,pic0=numa_hit,umask=1
    same "$(opens .mode cpustat --sysroot skylake --cpus 0 -c cs,task-clock:uk,sys,nouser0)" 'kernel all'
}

@test "sys=0 and nouser=0 are off, and name= names the column" {
    machine skylake
    same "$(opens .mode cpustat --sysroot skylake --cpus 0 -c cycles,cycles,cycles,sys,nouser,sys0=0,nouser0=0,nouser1=0)" 'user all kernel'
    same "$(opens .event cpustat --sysroot skylake --cpus 0 -c cpu/event=0xc0,name=retired/)" retired
}

@test "an attribute is not dropped where sysfs shows no PMU to place it in" {
    machine no-pmu
    refuses 1 'no hardware PMU' cpustat --sysroot no-pmu --dry-run -c cycles,cmask=1
}

@test "cputop takes a period from the event" {
    needs_root
    cputop -c software/config=2,period=100/ --format json -o out work faults 5000
    holds out 'rows("summary")[0].samples | between(45; 55)'
    refuses 2 'a period of its own' cputop -c software/config=2,period=100/ -F 10 true
}
