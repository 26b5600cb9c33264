# shellcheck shell=bash
# What callstat's tests share.

load ../lib/cputrack

setup() {
    needs_built callstat
    needs_root
    [[ -r /sys/kernel/btf/vmlinux ]] || skip 'needs a kernel with BTF'
    cd "$BATS_TEST_TMPDIR" || return
}

# count ARGUMENT...: callstat, with its JSON in ./out.
count() {
    callstat --format json -o out "$@"
}

# called FILTER: as holds, of ./out. `call("read")` is that call's total, and `noted` tests the notes.
called() {
    # shellcheck disable=SC2016 # jq's variables
    holds out 'def call($name): rows("call") | map(select(.name == $name))[0];
        def noted($text): rows("note") | any(.text | contains($text));
        def summary: rows("summary")[0]; '"$1" "${@:2}"
}

# attach ARGUMENT...: starts callstat as $!, and returns once it is counting.
attach() {
    start callstat --format json -o out "$@" 0.05
    eventually grep -qs '"type":"interval"' out
}

# build COMPILER_AND_FLAGS...: compiles standard input into ./program.
build() {
    needs_command "$1"
    "$@" - -o program
}
