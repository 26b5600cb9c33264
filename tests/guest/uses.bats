#!/usr/bin/env bats
# The four main uses on every machine: against the model's known rates, and against perf 6.12,
# which finds its events in its own tables.
# shellcheck disable=SC2016 # jq has variables too

load common

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    # Each kind of core has a half of the CPUs. Its TLB events are instruction walks, then data walks.
    kinds=(core core)
    tlb_names=itlb_misses.walk_completed,dtlb_load_misses.walk_completed,dtlb_store_misses.walk_completed
    first_tlb=(0xe85 0xe08 0xe49) second_tlb=()
    bus_events=pic0=mem_reads,pic1=mem_writes
    bus_names=uncore_imc_0/cas_count_read/,uncore_imc_0/cas_count_write/
    perf_cpuid=
}

is_amd() {
    kinds=(amd amd) tlb_names=$1 first_tlb=("${@:2}")
    bus_names=amd_umc_0/umc_cas_cmd.rd/,amd_umc_0/umc_cas_cmd.wr/
}

is_client() {
    kinds=(core atom) first_tlb=(0xe11 0xe12 0xe13) second_tlb=(0xe85 0xe08 0xe49)
    bus_names=uncore_imc_free_running_0/data_read/,uncore_imc_free_running_0/data_write/
}

has_subchannels() {
    bus_names=$(printf 'uncore_imc_0/cas_count_%s/,' {read,write}_sch{0,1})
    bus_names=${bus_names%,}
}

# rates KIND ITLB DTLB...: the model's, as a JSON object.
rates() {
    local config data=0 cycles=0x3c branches=0xc4 misses=0xc5
    [[ $1 != amd ]] || cycles=0x76 branches=0xc2 misses=0xc3
    for config in "${@:3}"; do
        data=$((data + $(rig_core_rate "$config" "$1")))
    done
    printf '{"kind":"%s","cycles":%d,"instructions":%d,"branches":%d,"branch-misses":%d,"itlb-miss":%d,"dtlb-miss":%d}' "$1" \
        "$(rig_core_rate $cycles "$1")" "$(rig_core_rate 0xc0 "$1")" "$(rig_core_rate $branches "$1")" \
        "$(rig_core_rate $misses "$1")" "$(rig_core_rate "$2" "$1")" $data
}

# run_on MACHINE KERNEL DRIVER: DRIVER is how the kernel announces it.
run_on() {
    declare -p tlb_names bus_events bus_names >perf-names
    [[ -z $perf_cpuid ]] || echo "export PERF_CPUID=$perf_cpuid" >>perf-names
    boot uses --machine "$1" --kernel "$2"
    says kernel.log "Performance Events: .*$3"
    says kernel.log 'NMI watchdog: Enabled'
    run ! grep -E 'unchecked MSR|NMI received' kernel.log
    says perf.version ' 6\.12'
    ended perf-cpus 0

    ((${#second_tlb[@]})) || second_tlb=("${first_tlb[@]}")
    # known: the rates of this row's CPU. perf($name): those that perf found on it, added up.
    echo "include \"counts\";
        def known: if (.cpu // 0) < 2 then $(rates "${kinds[0]}" "${first_tlb[@]}")
        else $(rates "${kinds[1]}" "${second_tlb[@]}") end;
        def perf(\$name): . as \$row | $(jq -sc . perf-cpus.json) | map(select(.cpu == \"\(\$row.cpu // 0)\")) | perf_rate(\$name);
        def perf_task: $(jq -sc . perf-task.json);" >machine.jq
    cpustat_is_right
    cputrack_is_right
    trapstat_is_right
    presets_are_right
    holds own.out 'length == 80 and every(as_caused(.values[]))'
}

# judge TYPE NAME FILTER: as each, with the words above.
judge() {
    holds "$2.json" "include \"machine\" {search: \"$PWD\"}; rows(\"$1\") | every($3)"
}

cpustat_is_right() {
    whole pairs 'rows("tick") | group_by(.time) | every(map(.cpu) == [0, 1, 2, 3]) and (map(.[0].set) | .[:2] == [0, 1])'
    judge tick pairs '. as $row | [["cycles", "instructions"], ["branches", "branch-misses"]][.set] |
        every(. as $key | $row | exact($key; known[$key]) and agrees(known[$key]; perf("(^|/)\($key)(/|$)")))'
}

cputrack_is_right() {
    ended track 7
    judge exit track 'timed("Cycle_cnt"; known.cycles) and timed("Instr_cnt"; known.instructions) and .counts["0xff"] > 0 and
        agrees(.counts.Instr_cnt / .counts.Cycle_cnt; perf_task | perf_count("instructions") / perf_count("cycles"))'
    says track.out " all +exit +$(jq -r 'select(.type == "exit") | [.counts[]] | join(" +")' track.json)\$"
    # The two modes make up the program's time, and it spins in user mode.
    each exit modes '.counts | ((.["0xff:u"] + .["0xff:k"]) / .["task-clock"] | near(1; 0.05)) and .["0xff:u"] > 1e8 and .["0xff:k"] > 0'
}

trapstat_is_right() {
    ended traps 0
    judge tick traps 'about("itlb-miss"; known["itlb-miss"]) and about("dtlb-miss"; known["dtlb-miss"]) and
        agrees(.rates["dtlb-miss"] / .rates["itlb-miss"]; known["dtlb-miss"] / known["itlb-miss"]) and
        agrees(known["itlb-miss"]; perf("itlb|bp_l1")) and agrees(known["dtlb-miss"]; perf("dtlb|d_tlb"))'
    ended faults 7
    judge total faults '.counts["page-fault"] | between(3000; 3300) and near(perf_task | perf_count("page-faults"); 20)'
}

presets_are_right() {
    judge tick branch 'figure("mispredict_pct"; 100 * known["branch-misses"] / known.branches)'
    if [[ ${topdown-} ]]; then
        refused topdown 1 "$topdown"
    else
        judge tick topdown 'is_split(if known.kind == "atom" then [25, 5, 30, 40] else [40, 10, 20, 30] end)'
    fi
}

# busstat_is_right CHANNELS READS WRITES [PMUS]
busstat_is_right() {
    ended bus 0
    judge tick bus "exact(\"mem_reads\"; $2) and exact(\"mem_writes\"; $3) and
        agrees($2; perf(\"read|[.]rd\")) and agrees($3; perf(\"write|[.]wr\"))"
    channels bandwidth "$@"
}

@test "the main uses on Broadwell" {
    run_on broadwell stable 'Broadwell events'
    busstat_is_right 4 3e6 1e6
}

@test "the main uses on Skylake-SP" {
    run_on skylake-sp backport 'Skylake events'
    busstat_is_right 4 3e6 1e6
}

@test "the main uses on Ice Lake-SP" {
    run_on icelake-sp stable 'Icelake events'
    busstat_is_right 4 4e6 1.5e6
}

@test "the main uses on Ice Lake-SP in a VM, which has no top-down metrics and no uncore" {
    bus_names='' topdown='topdown'
    run_on icelake-vm backport 'Icelake events'
    refused bus 1 'no memory-controller PMU'
    # Here the counters wrap every 2^31 events, and rdpmc still serves every read.
    holds own.out 'every(.read_calls == 0)'
}

@test "the main uses on Sapphire Rapids" {
    first_tlb=(0xe11 0xe12 0xe13)
    run_on sapphire-rapids stable 'Sapphire Rapids events'
    busstat_is_right 4 5e6 2e6
}

@test "the main uses on Granite Rapids, which libpfm4 does not know: both sub-channels count" {
    first_tlb=(0xe11 0xe12 0xe13)
    has_subchannels
    run_on granite-rapids backport 'Granite Rapids events'
    busstat_is_right 4 11e6 4.5e6
}

@test "the main uses on Sierra Forest" {
    kinds=(atom atom)
    has_subchannels
    run_on sierra-forest backport 'Crestmont events'
    busstat_is_right 4 11e6 4.5e6
}

@test "the main uses on Alder Lake" {
    is_client
    run_on alder-lake backport 'Alderlake Hybrid events'
    busstat_is_right 2 4e6 1.5e6
}

@test "the main uses on Arrow Lake" {
    is_client
    # perf 6.12 knows these cores only from Lunar Lake.
    perf_cpuid=GenuineIntel-6-BD-1
    run_on arrow-lake backport 'Lunarlake Hybrid events'
    busstat_is_right 2 4e6 1.5e6
}

@test "the main uses on Milan, whose fabric gives reads and writes as one sum" {
    is_amd bp_l1_tlb_miss_l2_tlb_miss,l2_dtlb_misses 0xff85 0xf045
    bus_events=pic0=mem_accesses bus_names=amd_df/dram_channel_data_controller_0/ topdown='no equivalent'
    run_on milan stable 'AMD PMU driver'
    judge tick bus 'exact("mem_accesses"; 1e6) and agrees(1e6; perf("dram_channel"))'
}

@test "the main uses on Genoa" {
    is_amd bp_l1_tlb_miss_l2_tlb_miss.all,ls_l1_d_tlb_miss.all_l2_miss 0xf85 0xf045
    run_on genoa backport 'AMD PMU driver'
    busstat_is_right 4 7e6 3.5e6 4
}

@test "the main uses on Turin, which libpfm4 does not know: the fabric is not added to the controllers" {
    is_amd bp_l1_tlb_miss_l2_tlb_miss.all,ls_l1_d_tlb_miss.all_l2_miss 0xf85 0xf045
    run_on turin backport 'AMD PMU driver'
    busstat_is_right 4 7e6 3.5e6 4
}
