# shellcheck shell=bash
# What every bats suite shares. tests/run puts the built programs on PATH.

bats_require_minimum_version 1.5.0
PROJECT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
load ../lib/processes
load ../lib/terminal

# shellcheck disable=SC2016 # jq's variables
JQ_WORDS='def rows($type): map(select(.type == $type));
    def between($low; $high): type == "number" and . >= $low and . <= $high;'

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# holds FILE FILTER [JQ_OPTION...]: the jq filter is true of the array of all the file's lines.
# `rows("tick")` picks the lines of one type, and `between(a; b)` includes both ends.
holds() {
    jq -es -L "$BATS_TEST_DIRNAME" "${@:3}" "$JQ_WORDS $2" "$1" >/dev/null && return
    echo "not true of $1: $2"
    cut -c1-400 "$1" | tail -n 20
    return 1
}

# same ACTUAL EXPECTED
same() {
    [[ $1 == "$2" ]] && return
    printf 'expected: %s\n  actual: %s\n' "$2" "$1"
    return 1
}

needs_command() {
    command -v "$1" >/dev/null || skip "needs $1"
}

# needs_built PROGRAM: a companion is left out where its libraries are absent.
needs_built() {
    command -v "$1" >/dev/null || skip "$1 was not built"
}

needs_root() {
    [[ $EUID -eq 0 ]] || skip 'needs root'
}

# needs_data PATH: skips unless the captured data has that file.
needs_data() {
    [[ -e $CPC_SHARED/data/$1 ]] || skip "outside data is absent: no data/$1 under CPC_SHARED"
}

needs_x86_64() {
    [[ $(uname -m) == x86_64 ]] || skip 'needs x86-64'
}

# machine NAME: unpacks a synthetic machine into ./NAME, for --sysroot.
machine() {
    "$PROJECT/tests/fixtures/machines/unpack" "$1" "$1"
}
