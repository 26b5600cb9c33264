# shellcheck shell=bash
# shellcheck source=tests/guest/jobs/common.bash
source "${BASH_SOURCE%/*}/common.bash"

faults=(-c page-faults:u --stack-size 0)

# batches NAME N: waits for that recording to get N more.
batches() {
    local wanted=$(($(grep -c '"progress"' "$1.json") + $2)) deadline=$((SECONDS + 100))
    while (($(grep -c '"progress"' "$1.json") < wanted && SECONDS < deadline)); do
        read -rt 0.1 -u "$silence"
    done
}

# CPU 0 stays, 1 comes, 2 goes and returns, and 3 goes. Then each that is left takes 500 faults.
online 1 0
# shellcheck disable=SC2016 # the inner shell expands it
cputop "${faults[@]}" --record command.json -o /dev/null sh -c \
    'work touch /tmp/begun await /tmp/go; for cpu in 0 1 2; do taskset -c $cpu hotspots faults 500; done' &
follower=$!
running=system
cputop "${faults[@]}" --record system.json >system.out 2>system.err &
monitor=$!
work await /tmp/begun
until [[ -s system.json ]] || ! kill -0 $monitor; do read -rt 0.1 -u "$silence"; done
kill -STOP $monitor
online 1 1
online 2 0
online 2 1
online 3 0
kill -CONT $monitor
batches system 2
: >/tmp/go
wait $follower
echo $? >command.status
finish
online 3 1

# forks_through NAME STOP RUNNER...: CPU 3 is offline at the start, and CPU 1 while the target
# forks. Then each runs a child. With STOP, cputop can do nothing about it until after the fork.
forks_through() {
    online 3 0
    # shellcheck disable=SC2016 # the inner shell expands it
    "${@:3}" cputop -c cycles --stack-size 0 --record "$1.json" -o /dev/null taskset -c 0 sh -c \
        'echo $PPID >$0.pid; exec work touch $0.begun await $0.gone fork 1 { name child spin 100 } \
            touch $0.forked await $0.back exec sh -c "taskset -c 1 work spin 100; taskset -c 3 work spin 100"' \
        "/tmp/$1" 2>"$1.err" &
    local runner=$!
    work await "/tmp/$1.begun"
    kill "-$2" "$(<"/tmp/$1.pid")"
    online 1 0
    [[ $2 == STOP ]] || batches "$1" 1
    : >"/tmp/$1.gone"
    timeout 20 work name stranger spin 100 await "/tmp/$1.forked"
    kill -CONT "$(<"/tmp/$1.pid")"
    online 1 1
    online 3 1
    batches "$1" 2
    : >"/tmp/$1.back"
    wait $runner
    echo $? >"$1.status"
}

forks_through root STOP
sysctl -qw kernel.perf_event_paranoid=2
forks_through user CONT as_user
try users-default as_user cputop true

work name wanted until /tmp/enough '{' fork 1 '{' spin 1 '}' '}' &
wanted=$!
work name stranger until /tmp/enough '{' calls 1000 '}' &
record attached cputop --stack-size 0 -d 1 -p $wanted
: >/tmp/enough
wait
