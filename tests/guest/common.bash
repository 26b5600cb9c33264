# shellcheck shell=bash
# What the guest tests share. Each file boots once, to run one of jobs/, and then judges its results.

load ../lib/common
# shellcheck disable=SC2034 # holds reads it
JQ_WORDS='include "counts";'
# shellcheck source=tests/guest/rig/rates.bash
source "$BATS_TEST_DIRNAME/rig/rates.bash"

# bats cannot skip from setup_file, so the reason is left for each test's setup.
skip_all() {
    [[ -z ${BATS_TEST_NUMBER-} ]] || skip "$1"
    echo "$1" >"$BATS_FILE_TMPDIR/skipped"
}

# boot JOB [OPTION...]: leaves the job's results in the current directory.
boot() {
    if [[ $(uname -m) != x86_64 ]]; then
        skip_all 'the guest runs the programs of an x86-64 host'
        return
    elif [[ $("$BATS_TEST_DIRNAME/rig/fetch" x86_64 backport 2>&1) == *'sources offer no'* ]]; then
        skip_all "Linux and perf 6.12 come from Debian 12's security updates, which apt's sources lack"
        return
    fi
    local perf
    perf=$("$BATS_TEST_DIRNAME/rig/fetch" perf) || return
    # Of a build under /tmp, the guest sees only what PATH names.
    PATH=$perf:$PATH:$CPC_BUILD/lib "$BATS_TEST_DIRNAME/rig/boot" --timeout 600 "${@:2}" . "$BATS_TEST_DIRNAME/jobs/$1.bash" && return
    tail -n 20 output console.log
    return 1
}

boot_for_file() {
    cd "$BATS_FILE_TMPDIR" && boot "$@"
}

setup() {
    [[ ! -e $BATS_FILE_TMPDIR/skipped ]] || skip "$(<"$BATS_FILE_TMPDIR/skipped")"
    cd "$BATS_FILE_TMPDIR" || return
}

# ended NAME STATUS
ended() {
    [[ $(<"$1.status") == "$2" ]] && return
    echo "$1 ended with $(<"$1.status"), not $2"
    cat "$1.err"
    return 1
}

# whole NAME FILTER: the case succeeded, and the filter is true of all its lines together.
whole() {
    ended "$1" 0 && holds "$1.json" "$2"
}

# each TYPE NAME FILTER: it has rows of that type, and the filter is true of each.
each() {
    whole "$2" "rows(\"$1\") | every($3)"
}

# says FILE PATTERN: a line matches the extended regular expression.
says() {
    grep -Eq -- "$2" "$1" && return
    echo "not in $1: $2"
    head -n 40 "$1"
    return 1
}

# refused NAME STATUS PATTERN: with one message and no report.
refused() {
    ended "$1" "$2" && says "$1.err" "$3" && [[ ! -s $1.out && $(wc -l <"$1.err") -eq 1 ]]
}

# replays NAME TOOL [OPTION...]: the host makes the live text again from the recording.
replays() {
    "$2" "${@:3}" --replay "$1.json" | diff "$1.out" -
}

# raw all|user|kernel CONFIG...: the rate of the sum of those raw events, on a big Intel core.
# That of one mode holds under --pose user=75.
raw() {
    local config sum=0
    local -A quarters=([all]=4 [user]=3 [kernel]=1)
    for config in "${@:2}"; do
        sum=$((sum + $(rig_core_rate "$config")))
    done
    echo $((sum * quarters[$1] / 4))
}

# recovers NAME SELECTION GOOD: the selected ticks have one gap, and are GOOD on both sides of it.
recovers() {
    whole "$1" "rows(\"tick\") | map(select($2) | if any(.missing[]?; test(\"offline\")) then \"-\" elif $3 then \"+\" else \"?\" end) |
        add | test(\"^[+]+-+[+]+\$\")"
}

# channels NAME COUNT READS WRITES [PMUS]: busstat's dramN are COUNT channels, two to a socket, each
# counted once. The rates are those of the first. PMUS is 4 where sockets do not share PMU names.
channels() {
    whole "$1" "rows(\"tick\") | map(select(.device | startswith(\"dram\"))) |
        map(.device) == [range($2) | \"dram\(.)\"] and
        every((.device[4:] | tonumber) as \$n | (1 + \$n % ${5:-2} + 10 * .socket) as \$times |
            .socket == (\$n / 2 | floor) and exact(\"mem_reads\"; $3 * \$times) and exact(\"mem_writes\"; $4 * \$times) and
            figure(\"read_bytes_per_s\"; 64 * $3 * \$times) and figure(\"write_bytes_per_s\"; 64 * $4 * \$times))"
}
