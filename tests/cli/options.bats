#!/usr/bin/env bats
# The option tables, as --help, completion and the man pages show them.

load ../lib/common

PROGRAMS=(cpustat cputrack busstat trapstat cputop callstat 'procstat '{map,args,files,stack})

# each_option TEXT: every spelling in every table is in what TEXT prints for the tool.
each_option() {
    local program words options option status=0
    for program in "${PROGRAMS[@]}"; do
        read -ra words <<<"$program"
        command -v "${words[0]}" >/dev/null || continue # a companion that was not built
        mapfile -t options < <("${words[0]}" --complete "${words[@]:1}" -)
        [[ ${#options[@]} -gt 5 ]] || return
        "$1" "${words[0]}" >text
        for option in "${options[@]}"; do
            grep -qE -- "(^|[^[:alnum:]-])$option([^[:alnum:]-]|$)" text && continue
            echo "$program $option is missing"
            status=1
        done
    done
    return $status
}

unescaped() {
    sed 's/\\-/-/g; s/\\f[BIRP]//g' "$PROJECT/man/$1"
}

# A monitor's page leaves the long options that they all share to cpctools(7).
man_text() {
    unescaped "$1.1"
    [[ -d $PROJECT/companions/$1 ]] || unescaped cpctools.7 | grep -oE -- '--[a-z-]+'
}

help_text() {
    "$1" --help
}

@test "each option is in its tool's man page" {
    each_option man_text
}

@test "each option is in its tool's help, which fits in 80 columns" {
    each_option help_text
    for program in "${PROGRAMS[@]%% *}"; do
        command -v "$program" >/dev/null || continue
        [ "$("$program" --help | wc -L)" -le 80 ]
    done
}

@test "completion offers what the option before takes" {
    [ "$(cpustat --complete -T '' | xargs)" = 'u d' ]
    [ "$(busstat --complete --by=s | xargs)" = 'device socket system' ]
    [ "$(cputrack --complete -o '')" = :files ]
    [ "$(cputrack --complete -p '')" = :processes ]
    [ "$(cputrack --complete -f '')" = :commands ]
    trapstat --complete -k '' | grep -x major-fault
    cpustat --complete --preset '' >presets
    grep -x os presets
    run -1 grep -x task-clock presets
}
