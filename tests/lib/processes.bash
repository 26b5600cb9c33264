# shellcheck shell=bash
# Starting processes, waiting for them, and cleaning up after a test.

started=() cleanups=() as=()
AS_NOBODY=(setpriv --reuid 65534 --regid 65534 --clear-groups)

teardown() {
    local pid cleanup
    # Only those that are still our children: a reaped one's id may be another's by now.
    for pid in "${started[@]}" ${monitor-}; do
        if [[ $(status_of "$pid" PPid) == "$BASHPID" ]]; then
            { kill -KILL "$pid" && wait "$pid"; } 2>/dev/null || true
        fi
    done
    # Workloads that were started indirectly wait for this file.
    touch "${public:-$BATS_TEST_TMPDIR}/go"
    for cleanup in "${cleanups[@]}"; do
        eval "$cleanup" || true
    done
}

# at_exit COMMAND...: runs it when the test ends.
at_exit() {
    cleanups+=("$(printf '%q ' "$@")")
}

# start COMMAND...: runs it in the background, as $!, until the test ends at the latest.
start() {
    "$@" 3>&- &
    started+=($!)
}

# eventually COMMAND...: repeats it until it succeeds.
eventually() {
    local deadline=$((SECONDS + 30))
    until "$@"; do
        ((SECONDS < deadline)) || { echo "never true: $*" && return 1; }
        sleep 0.01
    done
}

# ends_with STATUS PID
ends_with() {
    local status=0
    wait "$2" || status=$?
    [[ $status -eq $1 ]] || { echo "status $status, not $1" && false; }
}

# status_of PID FIELD
status_of() {
    sed -n "s/^$2:\s*//p" "/proc/$1/status" 2>/dev/null
}

# is_in_state PID LETTERS
is_in_state() {
    [[ $(status_of "$1" State) == [$2]* ]]
}

# resident PID [FIELD]: its anonymous memory, or another size in its status, in KiB.
resident() {
    status_of "$1" "${2-RssAnon}" | tr -dc 0-9
}

# A CPU that this test may run on.
own_cpu() {
    awk -F'[\t,-]' '/^Cpus_allowed_list/ { print $2 }' /proc/self/status
}

# publish PROGRAM...: copies them to $public, a directory that an ordinary user can reach.
publish() {
    local program
    needs_root
    public=$(mktemp -d /tmp/cpctools.XXXXXX)
    at_exit rm -rf "$public"
    chown 65534 "$public"
    for program; do cp "$(command -v "$program")" "$public"; done
}

# become_ordinary PROGRAM...: moves to $public, and makes "${as[@]}" run a command as its owner.
become_ordinary() {
    publish cputrack work "$@"
    cd "$public" || return
    PATH=$public:/usr/bin:/bin
    # shellcheck disable=SC2034 # the tests read it
    as=("${AS_NOBODY[@]}")
}
