#!/usr/bin/env bats
# Laws, on random workloads and options. CPC_SEED chooses other ones.
# shellcheck disable=SC2016 # jq has variables too
# shellcheck disable=SC2153 # CALLS comes from cputrack.bash

load ../lib/cputrack

# pick WORD...: one of them, in $REPLY. A subshell would have random numbers of its own.
pick() {
    shift $((RANDOM % $#))
    REPLY=$1
}

# add_steps DEPTH TIMES: appends to $steps a body that runs so many times, and to $calls its calls.
add_steps() {
    local left number
    for ((left = 1 + RANDOM % 3; left > 0; left--)); do
        number=$((1 + RANDOM % 3))
        if (($1 > 0 && RANDOM % 3)); then
            pick threads serial fork repeat
            steps+=("$REPLY" "$number" '{')
            add_steps $(($1 - 1)) $(($2 * number))
            steps+=('}')
        else
            pick faults naps signals
            steps+=("$REPLY" "$number" calls $((number * 7)))
            calls=$((calls + $2 * number * 7))
        fi
    done
}

random_workload() {
    steps=() calls=0
    add_steps 3 1
    if ((RANDOM % 2)); then
        steps+=(exec work)
        add_steps 2 1
    fi
}

# add_option CHOICE...: appends the words of one of them, or nothing, to $options.
add_option() {
    local words
    pick '' "$@"
    read -ra words <<<"$REPLY"
    options+=("${words[@]}")
}

# replays TOOL ARGUMENT...: with $options before the arguments.
replays() {
    echo "$1 ${options[*]} ${*:2}"
    "$1" --record run --output live "${options[@]}" "${@:2}"
    [[ -s live ]]
    "$1" --replay run --output again
    diff live again
}

@test "threads add up to their process, and processes to the total, which is known" {
    RANDOM=${CPC_SEED:-1}
    for _ in {1..8}; do
        random_workload
        echo "work ${steps[*]}"
        track -f -T 0.002 -c "$CALLS,page-faults,cs,task-clock" work "${steps[@]}"
        counted 'def sum: map(.counts | [.[]]) | transpose | map(add);
            (total | calls) == $calls and total.missing == null and
            (rows("lwp_exit") | group_by(.pid) | map(sum)) == (rows("exit") | group_by(.pid) | map(sum)) and
            (rows("exit") | sum) == ([total] | sum)' --argjson calls "$calls"
        track -T 0.002 -c "$CALLS,page-faults" work "${steps[@]}"
        counted '(total | calls) == $calls and (rows("tick") | map(calls) | add) <= $calls' --argjson calls "$calls"
    done
}

@test "a replay of cputrack equals the live run" {
    RANDOM=${CPC_SEED:-1}
    for _ in {1..12}; do
        random_workload
        options=()
        add_option -f -v -fv
        add_option -n
        add_option --names
        add_option --summary
        add_option '-c cs,page-faults' '-c page-faults:u -c task-clock' '--preset os'
        add_option --multiplex
        add_option '--metric rate=page-faults/seconds'
        add_option '-T 0' '-T 0.002' '-T 0.001 -N 2'
        replays cputrack work "${steps[@]}"
    done
}

@test "a replay of a machine's monitor equals the live run" {
    RANDOM=${CPC_SEED:-1}
    for _ in {1..8}; do
        options=()
        add_option '-c cs,page-faults' '-c cs -c cpu-clock' '--preset os'
        add_option --multiplex
        add_option -n
        add_option '-T u' '-T d'
        add_option '--by core' '--by socket' '--by system'
        add_option '--metric rate=cs/seconds'
        replays cpustat 0.005 $((1 + RANDOM % 4))

        options=()
        add_option -a
        add_option -P '--by socket'
        replays trapstat 0.005 $((1 + RANDOM % 3))

        options=()
        add_option -a
        add_option -n
        replays busstat 0.005 $((1 + RANDOM % 3))
    done
}
