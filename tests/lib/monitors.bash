# shellcheck shell=bash
# What the tests of cpustat, busstat and trapstat share.

load ../lib/common

# refuses STATUS WORDS COMMAND...: it fails with one line, which holds the words, and no report.
refuses() {
    local status=0
    timeout 20 "${@:3}" >refused.out 2>refused.err || status=$?
    [[ $status == "$1" && $(<refused.err) == *"$2"* && $(wc -l <refused.err) == 1 && ! -s refused.out ]] && return
    echo "${*:3}: expected status $1 and '$2', got status $status and: $(cat refused.err refused.out)"
    return 1
}

# opens FIELDS COMMAND...: those fields of each counter that it would open, such as 4:0xc0 4:0x3c.
opens() {
    "$2" --dry-run --format json "${@:3}" | jq -rs "map([$1 | values] | select(length > 0) | join(\":\")) | join(\" \")"
}

# captured PATH: unpacks that archive of one machine into ./root.
captured() {
    needs_data "$1"
    mkdir root
    tar -xf "$CPC_SHARED/data/$1" -C root --strip-components=1 --wildcards \
        --exclude='*/cache/*' --exclude='*/memory[0-9]*' --exclude='*/cpuidle/*'
}

# put FILE LINE...: replaces the file at once, so that a monitor never reads half of it.
put() {
    [[ -d ${1%/*} ]] || mkdir -p "${1%/*}"
    printf '%s\n' "${@:2}" >"$1.new"
    mv "$1.new" "$1"
}

# start_ticking COMMAND...: runs a monitor, with JSON in ./out, and waits for its first tick.
start_ticking() {
    : >out
    # A background job starts with SIGINT ignored.
    start env --default-signal=INT "$1" --format json "${@:2}" >out 2>err
    monitor=$!
    eventually grep -q '"tick"' out
}

tick_count() {
    awk -F, '/"type":"tick"/ && !seen[$2]++ { count++ } END { print count + 0 }' out
}

has_ticks() {
    (($(tick_count) >= $1))
}

# settle: waits for a tick that began after now.
settle() {
    eventually has_ticks $(($(tick_count) + 2))
}

# stop [SIGNAL]: ends the monitor, once it has seen all that has happened.
stop() {
    settle
    kill "-${1-TERM}" "$monitor"
    wait "$monitor"
    monitor=
}

# needs_nobody TOOL...: sets "nobody" to a prefix that runs those programs as an ordinary user.
needs_nobody() {
    (($(</proc/sys/kernel/perf_event_paranoid) > 0)) || skip 'ordinary users may count whole CPUs here'
    publish "$@"
    # shellcheck disable=SC2034,SC2154 # publish sets it
    nobody=("${AS_NOBODY[@]}" env -C "$public" "PATH=$public:/usr/bin")
}

# cover_pmus: sets "covered" to a prefix under which sysfs shows ./pmus in place of the host's PMUs.
cover_pmus() {
    needs_root
    unshare -m true || skip 'needs a mount namespace'
    mkdir -p pmus
    # shellcheck disable=SC2016,SC2034
    covered=(unshare -m sh -c 'mount --bind pmus /sys/bus/event_source/devices && exec "$@"' sh)
}
