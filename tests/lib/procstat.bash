# shellcheck shell=bash
# What procstat's tests share.
# shellcheck disable=SC2016,SC2034,SC2154 # $ is for jq; variables are shared with cputrack.bash and the tests

load ../lib/cputrack

COMMANDS=('map -sxL' 'args -aex' files stack)

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# stuck_in STATE...: the workload, as $target, once it is ready.
stuck_in() {
    rm -f ready
    start "${as[@]}" stuck "$@"
    target=$!
    eventually test -e ready
}

# seen 'COMMAND AND OPTIONS' FILTER [JQ_OPTION...]: as holds, of procstat's JSON about $target.
# `thread("name")` is that thread's stack, and `calls(["f", "g"])` says that f called g there.
seen() {
    # shellcheck disable=SC2086
    "${as[@]}" procstat $1 --format json --output out "$target" &&
        holds out 'def thread($name): rows("stack") | map(select(.name == $name))[0];
            def calls($names): .frames | index($names) != null; '"$2" "${@:3}"
}

# settles_to ARGUMENT...: as seen, once the workload's threads have got there.
settles_to() {
    eventually seen "$@" >/dev/null || seen "$@"
}

# Dumps $target to ./core, ends it, and makes the core the target.
dump_target() {
    needs_command gcore
    DEBUGINFOD_URLS='' gcore -o dump "$target" >gcore.log 2>&1 || skip 'gcore may not attach here'
    mv "dump.$target" core
    pid=$target target=core
    kill -KILL "$pid"
}

all_threads_are() {
    ! grep -h '^State' /proc/"$target"/task/*/status | grep -qv "^State:.[$1]"
}

# again COUNT: $target, that many times over, so that one procstat looks at it again and again.
again() {
    yes "$target" | head -n "$1"
}

# each_report FILTER: as holds, of each report in ./out.
each_report() {
    holds out '.[1:-1] | reduce .[] as $row ([]; if $row.type == "process" then . + [[$row]] else .[-1] += [$row] end) |
        length > 0 and all('"$1"')'
}
