#!/usr/bin/env bats
# shellcheck disable=SC2154
# Event names and the -c grammar, by the exact counters that they would open.

load ../lib/monitors

# encodes MACHINE SPEC EXPECTED, as type:config:mode on CPU 0.
encodes() {
    [[ -d $1 ]] || machine "$1"
    same "$(opens '.attr_type, .config, .config1, .mode' cpustat --sysroot "$1" --cpus 0 -c "$2")" "$3"
}

bad_spec() {
    refuses "$1" "$3" cpustat --sysroot skylake --dry-run -c "$2"
}

@test "picN orders the columns, and sys and nouser choose the modes" {
    encodes skylake pic1=cycles,pic0=instructions '0:0x1:user 0:0x0:user'
    encodes skylake cycles,instructions,sys '0:0x0:all 0:0x1:all'
    encodes skylake cycles,instructions,sys,nouser1 '0:0x0:all 0:0x1:kernel'
    encodes skylake cycles:u,page-faults,sys '0:0x0:user 1:0x2:all'
    encodes skylake page-faults,cs:u '1:0x2:all 1:0x3:user'
}

@test "raw codes take Solaris's attributes, for the set or for one counter" {
    encodes skylake 0xc0,192,0300 '4:0xc0:user 4:0xc0:user 4:0xc0:user'
    encodes skylake 0xa3,umask=6,cmask=6,inv,edge,pc,anythr '4:0x6ac06a3:user'
    encodes skylake 0x08,0x49,umask1=2,umask=0x0e '4:0xe08:user 4:0x249:user'
    encodes skylake cycles,cs,cmask=1 '4:0x100003c:user 1:0x3:all'
}

@test "UltraSPARC and PAPI names mean the same on each vendor's CPU, in any case" {
    encodes skylake Cycle_cnt,INSTR_CNT,papi_tot_cyc '0:0x0:user 0:0x1:user 0:0x0:user'
    encodes skylake DTLB_miss,ITLB_miss '4:0xe08:user 4:0xe49:user 4:0xe85:user'
    encodes sapphire-rapids PAPI_tlb_dm,PAPI_tlb_im '4:0xe12:user 4:0xe13:user 4:0xe11:user'
    encodes zen4 DTLB_miss,ITLB_miss '4:0xf045:user 4:0xf85:user'
    encodes neoverse-n1 DTLB_miss,ITLB_miss '12:0x34:user 12:0x35:user'
}

@test "perf's spellings" {
    encodes skylake L1-dcache-load-misses,dTLB-store-misses '3:0x10000:user 3:0x10103:user'
    encodes skylake r01c2,r01c2:k,cycles:uk '4:0x1c2:user 4:0x1c2:kernel 0:0x0:all'
    encodes skylake cpu/event=0xc0,umask=1,name=x/k,cpu/config=0x1c2/ '4:0x1c0:kernel 4:0x1c2:user'
    encodes skylake cpu/event=0xb7,umask=1,offcore_rsp=0x10001/ '4:0x1b7:0x10001:user'
    encodes skylake '{cpu/cache-misses/,INST_RETIRED.ANY}' '4:0x412e:user 4:0xc0:user'
    encodes skylake uncore_imc/data_reads/ '13:0x1:all'
}

@test "a field that is split over two ranges of bits" {
    encodes zen4 0x1c0,cpu/event=0xfff/ '4:0x1000000c0:user 4:0xf000000ff:user'
    encodes lunarlake cpu/event=0x24,umask=0x1234/ '4:0x120000003424:user'
    refuses 2 'the largest is 0xfff' cpustat --sysroot zen4 --dry-run -c cpu/event=0x1000/
}

@test "a hybrid CPU opens one name on every kind of core" {
    machine alderlake
    machine arrowlake-h
    local fields='.cpu, .event, .attr_type, .config' atom
    atom=$(<alderlake/sys/bus/event_source/devices/cpu_atom/type)
    same "$(opens "$fields" cpustat --sysroot alderlake --cpus 0,4 -c cycles,r01c2)" \
        "0:cycles:0:0x400000000 0:r01c2:4:0x1c2 4:cycles:0:$(printf %#x $((atom << 32))) 4:r01c2:$atom:0x1c2"
    same "$(opens '.pmu, .config' cpustat --sysroot alderlake --cpus 0,4 -c itlb-miss)" 'cpu_core:0xe11 cpu_atom:0xe85'
    same "$(opens .cpu cpustat --sysroot alderlake -c cpu_atom/cycles/)" '4 5 6 7'
    same "$(opens .pmu cpustat --sysroot arrowlake-h --cpus 0,4,8 -c instructions)" 'cpu_core cpu_atom cpu_lowpower'
}

@test "Arm's big and little cores get their own codes, which every kernel takes" {
    machine neoverse-n1
    local pmus=neoverse-n1/sys/bus/event_source/devices little
    cp -r $pmus/armv8_pmuv3_{0,1}
    little=$(<$pmus/armv8_pmuv3_0/type)
    put $pmus/armv8_pmuv3_0/cpus 0-1
    put $pmus/armv8_pmuv3_1/cpus 2-3
    put $pmus/armv8_pmuv3_1/type 99
    same "$(opens '.cpu, .attr_type, .config' cpustat --sysroot neoverse-n1 --cpus 1,2 -c cycles,branches)" \
        "1:$little:0x11 1:$little:0x21 2:99:0x11 2:99:0x21"
    same "$(opens '.attr_type, .config' cpustat --sysroot neoverse-n1 --cpus 1,2 -c L1-dcache-load-misses)" "$little:0x3 99:0x3"
}

@test "Arm's branches is the event that the core has, whichever the kernel would choose" {
    encodes neoverse-n1 branches,cycles '12:0x21:user 0:0x0:user'
    local events=neoverse-n1/sys/bus/event_source/devices/armv8_pmuv3_0/events
    rm $events/br_retired
    put $events/pc_write_retired event=0x000c
    encodes neoverse-n1 branches 12:0xc:user
}

@test "libcpuid is never asked which Arm CPU this is" {
    local source=(-E -D_GNU_SOURCE -I"$PROJECT/libcounters" '-DCTR_SONAME_CPUID="libcpuid.so"' "$PROJECT/libcounters/machine/identity.c")
    aarch64-linux-gnu-gcc "${source[@]}" >arm.c
    grep -q from_cpuinfo arm.c
    run ! grep -q cpu_identify arm.c
}

@test "top-down metrics of different modes never share their slots" {
    machine sapphire-rapids
    same "$(opens '.config, .mode' cpustat --sysroot sapphire-rapids --cpus 0 -c topdown-retiring:u,topdown-fe-bound:k)" \
        '0x400:user 0x8000:user 0x400:kernel 0x8200:kernel'
}

@test "a software event that this kernel lacks is refused as such" {
    needs_root
    refuses 125 'this kernel does not support it' cputrack -c software/config=999/ true
}

@test "a core event's scale is applied once" {
    cover_pmus
    # A core PMU whose one event is in truth the kernel's count of page faults.
    put pmus/cpu/type 1
    put pmus/cpu/events/wide-slots config=2
    put pmus/cpu/events/wide-slots.scale 2.5
    "${covered[@]}" cputrack --format json -o out -c wide-slots,page-faults work faults 100
    # shellcheck disable=SC2016 # jq has variables too
    holds out 'rows("total")[0] | .counts["page-faults"] as $faults |
        .counts["wide-slots"] == $faults and .metrics["wide-slots_scaled"] == 2.5 * $faults'
}

@test "an unknown model keeps generic, sysfs and raw events" {
    encodes unknown-x86 Cycle_cnt,cpu/branch-misses/,r01c2 '0:0x0:user 4:0xc5:user 4:0x1c2:user'
}

@test "a bad spec gets one message with its cause" {
    machine skylake
    machine imx8
    bad_spec 2 cylces "unknown event 'cylces' (nearest: cycles)"
    bad_spec 2 PAPI_tot_cyx 'nearest: PAPI_tot_cyc'
    bad_spec 2 Re_DC_miss 'the nearest is --preset topdown'
    bad_spec 2 0 '0 is no event code'
    bad_spec 2 cycles,,cs 'empty item'
    bad_spec 2 cycles,pic0=cs 'pic0 is given twice'
    bad_spec 2 cycles,nouser 'write sys,nouser'
    bad_spec 2 cycles:H 'only :u and :k'
    bad_spec 2 '{cycles,cs}:u' 'braces may only enclose a whole spec'
    bad_spec 2 0xc0,umask=0x100 'the largest is 0xff'
    bad_spec 2 0xc0,bogus=1 "no field or event 'bogus'"
    bad_spec 2 L1-dcache-loads,cmask=1 'takes no attributes'
    bad_spec 2 cs,umask=1 'only hardware events take'
    bad_spec 2 cpu/event=0xc0 'write it as PMU/FIELD=VALUE'
    bad_spec 2 cpu/event=zz/ 'needs a number'
    bad_spec 1 nope/x/ "no PMU named 'nope'"
    refuses 2 "cannot count 'DTLB_miss'" cpustat --sysroot imx8 --dry-run -c DTLB_miss
    refuses 2 'add --dry-run' cpustat --sysroot skylake -c cycles
}

@test "every name that --list offers can be opened" {
    local name specs
    for name in skylake-sp alderlake zen5 neoverse-v2; do
        machine "$name"
        mapfile -t specs < <(cpustat --sysroot "$name" --list --format json |
            jq -r 'select(.type == "event").name' | xargs -n 20 | sed 's/ /,/g; s/^/-c/')
        ((${#specs[@]} > 5))
        cpustat --sysroot "$name" --dry-run "${specs[@]}" >/dev/null
    done
}

@test "--list filters by name or description, and leaves out what cannot be counted" {
    machine zen4
    cpustat --sysroot zen4 --list TLB --format json >out
    holds out 'all(.name + .description | test("tlb"; "i")) and any(.name == "DTLB_miss") and
        any(.type == "preset") and all(.name != "dtlb-walk-cycles")'
    machine no-pmu
    cpustat --sysroot no-pmu --list --format json >out 2>err
    holds out 'any(.name == "page-faults") and all(.name != "cycles")'
    grep -q 'no hardware PMU' err
}

@test "-h has Solaris's sections" {
    machine skylake
    run -0 cpustat --sysroot skylake -h
    [[ $output == *'counter interface: Intel Skylake'*'Generic Events:'*PAPI_tot_cyc*'Platform Specific Events:'*'attributes:'*anythr* ]]
}

@test "--doctor calls a model known only if a file is written for it" {
    local pair
    machine zen4
    machine kunpeng
    machine unknown-x86
    cp -r zen4 future-amd
    sed -i 's/: 25$/: 27/' future-amd/proc/cpuinfo
    for pair in zen4:yes kunpeng:no unknown-x86:no future-amd:no; do
        cpustat --sysroot "${pair%:*}" --doctor --format json >out
        holds out "any(.check == \"event tables\" and .works == \"${pair#*:}\")"
    done
}

@test "without a PMU, a hardware event is an error that says what still works" {
    cover_pmus
    # The kernel is asked even when sysfs shows no PMU, so it too must say that there is none.
    covered+=(without perf 2)
    refuses 1 'no hardware PMU' "${covered[@]}" cpustat -c cycles 0.01 1
    refuses 1 "the kernel's own events still work" "${covered[@]}" cpustat --preset ipc 0.01 1
    refuses 1 'no hardware PMU' "${covered[@]}" trapstat -t 0.01 1
}

@test "tracepoints resolve on the live machine" {
    needs_root
    [[ $(opens '.attr_type, .mode' cpustat --cpus "$(own_cpu)" -c sched:sched_switch) == 2:all ]]
    refuses 2 'nearest: sched:sched_switch' cpustat -c sched:sched_swich
}

@test "the captured Broadwell's aliases, scales and uncore masks" {
    captured event_source/broadwell-ep-2s.tar.xz
    encodes root mem-loads,cpu/mem-loads,ldlat=30/,msr/tsc/ '4:0x1cd:0x3:user 4:0x1cd:0x1e:user 10:0x0:all'
    same "$(opens .cpu cpustat --sysroot root -c power/energy-pkg/)" '0 10'
    refuses 2 'several PMUs' cpustat --sysroot root --dry-run -c uncore_imc/cas_count_read/
}
