#!/usr/bin/env bats
# Hardware that Linux 6.1 drives badly: Arrow Lake, whose two kinds of core it takes for one, and
# stand-ins in sysfs for two of Arm's memory controllers.
# shellcheck disable=SC2016 # jq has variables too

load common

WHY='does not tell this CPU.s P-cores from its E-cores'

setup_file() {
    boot_for_file old_kernel --machine arrow-lake
}

@test "Arrow Lake on one PMU: architectural events count on every core" {
    says pmus.out '^cpu$'
    each tick branch '.metrics.mispredict_pct > 0'
    whole named 'rows("tick") | length == 4 and every(is_exact("INST_RETIRED.ANY") and about("cycles"; if .cpu < 2 then 2e9 else 1e9 end))'
}

@test "Arrow Lake on one PMU: no tool counts a P-core's code, and each says why" {
    each tick traps "missing(\"dtlb-miss\"; \"$WHY\")"
    refused topdown 1 "$WHY"
    refused track 125 "$WHY"
    refused top 125 "$WHY"
    says library.err "$WHY"
    says doctor.out "^kinds of core +no .*$WHY"
}

@test "Arrow Lake on one PMU: nor one of libpfm4's" {
    refused pfm 1 "$WHY"
    says list.err "$WHY"
    says list.out '^INSTRUCTION_RETIRED .*libpfm4'
    run ! grep -E '^(MEM_LOAD_RETIRED|dtlb-miss)' list.out
}

@test "a modifier of libpfm4's that no config holds is refused" {
    refused pfm-modifier 2 'only :u and :k'
}

@test "cputop passes the precision on, and samples nothing if the driver refuses it" {
    refused no-pebs 125 'neither PEBS nor IBS'
    refused pebs 125 'cannot sample .cycles:pp. precisely'
    [[ $(grep -o 'precise_ip=[1-3]' pebs.calls | uniq | xargs) == precise_ip=2 ]]
    refused best 125 'cannot sample .cycles:P. precisely'
    [[ $(grep -o 'precise_ip=[1-3]' best.calls | uniq | xargs) == 'precise_ip=3 precise_ip=2 precise_ip=1' ]]
}

@test "Yitian 710, where each open resets the PMU: each counter is opened once, alone, before any starts" {
    each tick yitian 'is_exact("mem_reads") and .counts.mem_reads > 0'
    local steps
    steps=$(sed -nE "s/.*\{type=$(printf %#x "$(<msr.out)") .*\}, -1, 1, (-?[0-9]+),.*/open:\1/p; s/.*IOC_ENABLE.*/start/p" yitian.calls | xargs)
    [[ $steps == 'open:-1 open:-1 open:-1 start start start' ]]
}

@test "Yitian 710: a second run opens nothing on the PMU of the first" {
    refused second 1 'another run is using the PMU ali_drw_21000'
    run ! grep "type=$(printf %#x "$(<msr.out)") " second.calls
    ended first 0
}

@test "a DMC-620 with no cpumask is counted once" {
    whole altra 'rows("tick") | length == 1 and .[0].metrics.accesses_per_s > 0 and (.[0].members // 1) == 1'
}

@test "a part with only P-cores, under a hybrid model's number, keeps their events" {
    cd "$BATS_TEST_TMPDIR"
    boot one_kind --machine sapphire-rapids --cpu Skylake-Server,model=198 --pose 0xe11=5e6
    each tick walks 'about("itlb-miss"; 5e6)'
    run ! grep 'kinds of core' doctor.out
}
