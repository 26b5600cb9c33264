# shellcheck shell=bash
# What the scripts that run inside a guest share. They only save results: the host judges them.

export LC_ALL=C.UTF-8
# The job directory is slow, and other users cannot always write to it.
job=$PWD
mkdir -m 777 /tmp/results
cd /tmp/results || exit
trap 'cp /tmp/results/*.* "$job"' EXIT
mkfifo /tmp/silence
exec {silence}<>/tmp/silence

# try NAME COMMAND...: leaves NAME.out, NAME.err and NAME.status.
try() {
    "${@:2}" >"$1.out" 2>"$1.err"
    echo $? >"$1.status"
}

# record NAME TOOL ARGUMENT...: as try, with text in NAME.out and the same rows in NAME.json.
record() {
    try "$1" "$2" --record "$1.json" --output - "${@:3}"
}

# json NAME TOOL ARGUMENT...: as try, with the rows in NAME.json. Unlike a recording's, they have
# been through the view.
json() {
    try "$1" "$2" --format json --output "$1.json" "${@:3}"
}

# second_opinion NAME PERF_ARGUMENT...: as try, with the counts of perf stat in NAME.json.
second_opinion() {
    try "$1" taskset -c 0 perf stat --json-output --no-scale -o "$1.json" "${@:2}"
    sed -i '/^{/!d' "$1.json"
}

# start_recording NAME TOOL ARGUMENT...: records in the background until `finish`, from its first tick on.
start_recording() {
    running=$1
    "$2" --record "$1.json" "${@:3}" >"$1.out" 2>"$1.err" &
    monitor=$!
    ticks 1
}

finish() {
    kill "$monitor"
    wait "$monitor"
    echo $? >"$running.status"
}

count_ticks() {
    local line lines=() last=
    seen=0
    [[ ! -e $running.json ]] || mapfile -t lines <"$running.json"
    for line in "${lines[@]}"; do
        [[ $line =~ ^'{"type":"tick","time":'([0-9.]+), && ${BASH_REMATCH[1]} != "$last" ]] || continue
        last=${BASH_REMATCH[1]} seen=$((seen + 1))
    done
}

# ticks N: waits for N more ticks, so that no case depends on how fast the guest is.
ticks() {
    local seen wanted
    count_ticks
    wanted=$((seen + $1))
    while ((seen < wanted)) && kill -0 "$monitor"; do
        read -rt 0.1 -u "$silence"
        count_ticks
    done
}

# online CPU 0|1
online() {
    echo "$2" >"/sys/devices/system/cpu/cpu$1/online"
}

# outage CPU: takes it away for at least a whole interval, then leaves time for a whole rotation.
outage() {
    online "$1" 0
    ticks 2
    online "$1" 1
    ticks 4
}

# blink CPU: off and on again between two ticks.
blink() {
    kill -STOP "$monitor"
    online "$1" 0
    online "$1" 1
    kill -CONT "$monitor"
    ticks 4
}

# pin CPU: a rival holds one of its general counters, until `unpin`.
pin() {
    perf stat -C "$1" -e cycles:D -o /dev/null work touch /tmp/pinned await /tmp/unpin &
    rival=$!
    work await /tmp/pinned
}

unpin() {
    : >/tmp/unpin
    wait "$rival"
    rm /tmp/pinned /tmp/unpin
}

# as_user COMMAND...
as_user() {
    setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

# limited ULIMIT_OPTION LIMIT COMMAND...
limited() (
    ulimit "$1" "$2" && "${@:3}"
)
