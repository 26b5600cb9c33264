#!/usr/bin/env bats
# --event-dir: users' own files, Intel's perfmon and the kernel's pmu-events.

load ../lib/monitors

# mine OPTION...: the encodings on a Sapphire Rapids, with the files in ./mine.
mine() {
    [[ -d sapphire-rapids ]] || machine sapphire-rapids
    opens '.config, .config1' cpustat --sysroot sapphire-rapids --cpus 0 --event-dir mine "$@"
}

# bad_file TEXT WORDS
bad_file() {
    mkdir -p mine
    printf %b "$1" >mine/a.events
    refuses 2 "$2" cpustat --sysroot skylake --dry-run --event-dir mine -c x
}

# agrees MACHINE CPU DIRECTORY UNIT TABLE...: every core event of the tables opens with the bits
# that the vendor's manual gives it. Fixed counters have no code, and are checked by name.
# Skylake-SP's table gives 8_FLOPS the code of 4_FLOPS, which events/ corrects.
agrees() {
    local specs
    [[ -d $1 ]] || machine "$1"
    jq -r --arg unit "$4" '(if type == "array" then . else .Events // [] end)[] |
        select(.EventName != "FP_ARITH_INST_RETIRED.8_FLOPS" or .UMask != "0x18") |
        select(.EventName and (.Unit // "") == $unit and (.Counter // "" | test("fixed"; "i") | not)) |
        [.EventName, (.EventCode, .UMask, .UMaskExt, .EdgeDetect, .AnyThread, .Invert, .CounterMask,
            .Equal, .MSRValue | . // "0" | split(",")[0])] | join(" ")' "${@:5}" |
        bash -c 'while read -r name code umask high edge any inv cmask equal extra; do
            printf "%s 0x%x 0x%x\n" "$name" $((code & 255 | code >> 8 << 32 | (umask & 255) << 8 |
                (umask >> 8 | high) << 40 | edge << 18 | any << 21 | inv << 23 | cmask << 24 | equal << 36)) $((extra))
        done' | sort -u >expected
    (($(wc -l <expected) > 10))
    mapfile -t specs < <(cut -d' ' -f1 expected | xargs -n 200 | sed 's/ /,/g; s/^/-c/')
    cpustat --sysroot "$1" --cpus "$2" --event-dir "$3" --dry-run "${specs[@]}" |
        awk 'NR > 1 && $NF != "slots" { print $NF, $5, ($6 == "-" ? "0x0" : $6) }' | sort -u | diff expected -
}

needs_kernel_tables() {
    tables=$("$PROJECT/tests/vendor/fetch") || skip "the kernel's pmu-events cannot be fetched"
}

@test "the example in cpc-events(5) works" {
    mkdir mine
    sed -n '/^\.EX/,/^\.EE/ { /^\./d; s/\\-/-/g; p }' "$PROJECT/man/cpc-events.5" >mine/stalls.events
    same "$(mine --preset stalls)" '0x0 0x60006a3'
    cpustat --sysroot sapphire-rapids --event-dir mine --list stall >out
    grep -q '^l3-stall .*cycles stalled on an L3 miss' out
    grep -q '^stalls  *preset  *Cycles lost' out
    machine zen4
    refuses 2 "unknown preset 'stalls'" cpustat --sysroot zen4 --event-dir mine --preset stalls --dry-run
}

@test "a file saved on Windows, beside an editor's and a Mac's leavings" {
    mkdir mine
    printf '\xef\xbb\xbf[Events]\r\n\r\n\tX\t=\tevent=0xa3, umask=6 # caf\xe9\r\ny=2*x + r01c2' >'mine/My Events.EVENTS'
    printf '\0\5\26\7' >'mine/._My Events.events'
    ln -s nowhere 'mine/.#a.events'
    echo old >mine/a.events~
    same "$(mine -c x,y)" '0x6a3 0x6a3 0x1c2'
    cpustat --sysroot sapphire-rapids --event-dir mine/ --list --format json >out
    holds out 'any(.name == "X" and .description == "caf\ufffd")'
}

@test "a user's definition wins, also inside the built-in names and presets" {
    put mine/a.events '[events]' 'dtlb-miss = r1234' '[preset ipc]' 'show = r99'
    same "$(mine -c DTLB_miss --preset ipc)" '0x1234 0x99'
}

@test "use gives a new model the tables of an old one" {
    machine unknown-x86
    put mine/new.events 'match = GenuineIntel-19-F0' 'use = intel-sapphirerapids'
    same "$(opens .config cpustat --sysroot unknown-x86 --cpus 0 --event-dir mine -c itlb-miss)" 0xe11
}

@test "a user's file can describe memory controllers" {
    machine zen4
    put mine/a.events '[memory amd_umc_[02]]' 'mem_accesses = event=0x0a' 'access_bytes = 64'
    same "$(opens '.device, .config, .cpu' busstat --sysroot zen4 --event-dir mine -r dram)" 'dram0:0xa:0 dram1:0xa:4'
}

@test "a bad file is reported with its line or its cause" {
    machine skylake
    bad_file 'x = cycles' "a.events:1: 'x' must follow a heading"
    bad_file '\n[event]' "a.events:2: unknown section 'event'"
    bad_file '[events' "must end with ']'"
    bad_file '[events]\nx: cycles' 'a.events:2: write KEY = VALUE'
    bad_file '[events]\nx\xc2\xa0= cycles' 'a.events:2: a key must be one word'
    bad_file '[events]\ncycles = r3c' 'cannot be redefined'
    bad_file 'match = Genuine(' 'a.events:1: match needs a regular expression'
    bad_file 'use = nope' "no built-in file is named 'nope'"
    bad_file '\xff\xfe[\0e\0' 'save it as UTF-8'
    bad_file '[events]\nx = cylces' "cannot count 'x': its definition needs the unknown event 'cylces'"
    bad_file '[events]\nx = y\ny = x' 'leads back to itself'
    bad_file '[events]\nx = 0.5*cycles' 'must be a whole number'
    bad_file '[events]\nx = cycles:u + instructions' 'its terms differ in :u or :k'
    bad_file '[events]\nx = cycles + page-faults' 'use a formula'
    put mine/a.events '[preset p]' 'm = cycles /'
    refuses 2 'a.events:2: the formula' cpustat --sysroot skylake --dry-run --event-dir mine --preset p
}

@test "a wrong directory is refused" {
    mkdir empty
    touch a.events
    refuses 2 'No such file' cpustat --event-dir nope
    refuses 2 'Not a directory' cpustat --event-dir a.events
    refuses 2 'no mapfile.csv and no *.events' cpustat --event-dir empty
}

@test "Intel's layout: the map chooses by stepping, and fixed counters get their twins' codes" {
    put mine/mapfile.csv $'Family-model,Version,Filename,EventType\r' \
        $'GenuineIntel-6-8F-[5-9],V1,/absent.json,core\r' $'GenuineIntel-6-8F-[0-4],V1,/a/core.json,core\r'
    put mine/a/core.json '{"Header": {}, "Events": [
        {"EventName": "A.B", "EventCode": "0xA3", "UMask": "0x06", "CounterMask": "16", "Invert": "1"},
        {"EventName": "OCR", "EventCode": "0x2A,0x2B", "UMask": "0x01", "MSRIndex": "0x1a6,0x1a7", "MSRValue": "0x10001"},
        {"EventName": "FIXED", "EventCode": "0x00", "UMask": "0x02", "Counter": "Fixed counter 1"}]}'
    same "$(mine -c a.b,ocr,fixed)" '0x108006a3 0x12a:0x10001 0x3c'
    machine zen4
    refuses 2 'has no table for this CPU, AuthenticAMD-25-11' cpustat --sysroot zen4 --event-dir mine -c a.b
    put mine/a/core.json '{"Events": [' '{"EventName": "A.B", "EventCode": "x"}]}'
    refuses 2 "EventCode of A.B is 'x'" cpustat --sysroot sapphire-rapids --event-dir mine -c a.b
    put mine/a/core.json '' '<!DOCTYPE html>'
    refuses 2 'core.json:2:' cpustat --sysroot sapphire-rapids --event-dir mine -c a.b
}

@test "the kernel's layout: the first row wins, and Arm's entries point into a shared file" {
    put mine/arch/x86/mapfile.csv 'GenuineIntel-6-(8F|CF),v1,first,core' 'GenuineIntel-6-.*,v1,second,core'
    put mine/arch/x86/first/a.json '[{"MetricName": "m"}, {"EventName": "a", "EventCode": "0x11"}]'
    put mine/arch/x86/second/a.json '[{"EventName": "a", "EventCode": "0x22"}]'
    same "$(mine -c a)" 0x11
    machine neoverse-n1
    put mine/arch/arm64/mapfile.csv '0x00000000410fd0c0,v1,arm/n1,core'
    put mine/arch/arm64/common.json '[{"EventName": "SHARED", "EventCode": "0x4004"}]'
    put mine/arch/arm64/arm/n1/a.json '[{"ArchStdEvent": "shared"}]'
    same "$(opens .config cpustat --sysroot neoverse-n1 --cpus 0 --event-dir mine -c shared)" 0x4004
}

@test "every core event of Intel's perfmon" {
    needs_data perfmon/perfmon.tar.xz
    local name cpu table
    tar -xf "$CPC_SHARED/data/perfmon/perfmon.tar.xz"
    while read -r name cpu table; do
        agrees "$name" "$cpu" . '' ./*/events/"$table"_core.json
    done <<'END'
skylake 0 skylake
skylake-sp 0 skylakex
icelake-sp 0 icelakex
sapphire-rapids 0 sapphirerapids
granite-rapids 0 graniterapids
alderlake 0 alderlake_goldencove
alderlake 4 alderlake_gracemont
meteorlake 4 meteorlake_crestmont
lunarlake 0 lunarlake_lioncove
lunarlake 4 lunarlake_skymont
arrowlake-h 8 arrowlake_crestmont
END
    same "$(opens .config cpustat --sysroot skylake --cpus 0 --event-dir . -c CPU_CLK_UNHALTED.THREAD_ANY,CPU_CLK_UNHALTED.REF_TSC)" '0x20003c 0x300'
    same "$(opens .config busstat --sysroot sapphire-rapids --event-dir . -w dram0,pic0=UNC_M_CAS_COUNT.RD)" 0xcf05
}

@test "every core event of the kernel's x86 tables" {
    needs_kernel_tables
    agrees zen2 0 "$tables" '' "$tables"/x86/amdzen2/*.json
    agrees zen3 0 "$tables" '' "$tables"/x86/amdzen3/*.json
    agrees zen4 0 "$tables" '' "$tables"/x86/amdzen4/*.json
    agrees zen5 0 "$tables" '' "$tables"/x86/amdzen5/*.json
    agrees tigerlake 0 "$tables" '' "$tables"/x86/tigerlake/*.json
    agrees alderlake 4 "$tables" cpu_atom "$tables"/x86/alderlake/*.json
    same "$(opens .config busstat --sysroot zen5 --event-dir "$tables" -w dram0,pic0=umc_cas_cmd.wr)" 0x20a
}

@test "every core event of the kernel's Neoverse tables" {
    needs_kernel_tables
    local pair
    for pair in n1:n1 v1:v1 n2:n2-v2 v2:n2-v2; do
        machine "neoverse-${pair%:*}"
        jq -rn --slurpfile common <(jq '.[]' "$tables"/arm64/{common-and-microarch,recommended}.json) \
            '($common | map(select(.EventName)) | INDEX(.EventName)) as $named |
            inputs[] | $named[.ArchStdEvent // ""] + . | select(.EventName) | "\(.EventName) \(.EventCode)"' \
            "$tables/arm64/arm/neoverse-${pair#*:}"/*.json | xargs printf '%s 0x%x\n' >expected
        cpustat --sysroot "neoverse-${pair%:*}" --cpus 0 --event-dir "$tables" --dry-run \
            -c "$(cut -d' ' -f1 expected | paste -sd,)" | awk 'NR > 1 { print $NF, $5 }' | diff expected -
    done
}

@test "a file whose lines end with CR alone reads like a clean one" {
    mkdir mine
    printf 'name = Mine\r[events]\rmy = page-faults\r' >mine/my.events
    cpustat --event-dir mine --dry-run --format json -c my >out.json
    holds out.json 'first.config == "0x2"'
}
