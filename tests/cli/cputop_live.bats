#!/usr/bin/env bats
# cputop's live view, in a real terminal.

load ../lib/cputop

# run_in_terminal COMMAND_LINE: its status goes to ./status.
run_in_terminal() {
    needs_sampling
    open_terminal 100 30 "stty -g >before; $1; echo \$? >status; stty -g >after; sleep 60"
}

@test "keys expand, sort, filter and quit, and the terminal is given back" {
    start hotspots until go
    run_in_terminal "cputop -c cpu-clock --interval 0.1 -p $!"
    eventually shows '^\+ .*hotspots +spin$'
    terminal send-keys Enter
    eventually shows '-- [0-9.]+% waiting'
    terminal send-keys c
    eventually shows '-- [0-9.]+% _start'
    terminal send-keys s s
    eventually shows '^\+ +[0-9.]+% +worker$'
    terminal send-keys / h o t s Enter
    eventually lacks ' worker$'
    shows '% +hotspots$'
    terminal resize-window -x 20 -y 3
    terminal resize-window -x 90 -y 20
    eventually shows '^filter: hots +q quit'
    terminal send-keys q
    eventually test -s after
    [[ $(<status) == 0 ]]
    cmp before after
    lacks 'self'
}

@test "after Ctrl-Z and bg the command runs on, and fg brings the view back" {
    run_in_terminal 'HISTFILE= bash --norc -i'
    terminal send-keys 'cputop -c cpu-clock --interval 0.05 hotspots until next touch moved until go' Enter
    eventually shows ' spin$'
    terminal send-keys C-z
    eventually shows Stopped
    terminal send-keys 'bg; touch next' Enter
    eventually test -e moved
    terminal send-keys 'clear; sleep 0.2; jobs' Enter
    eventually shows Running
    terminal send-keys fg Enter
    eventually shows 'q quit'
    touch go
    eventually shows '^# [0-9]+ samples'
}

@test "old samples decay from the view, and the report at the end has them all" {
    run_in_terminal 'cputop -c cpu-clock --interval 0.1 --half-life 0.05 --sort command hotspots name early until next name late until go'
    eventually shows '% +early$'
    touch next
    eventually shows '% +late$'
    eventually lacks early
    touch go
    eventually test -s after
    shows '[0-9] +early$'
    cmp before after
}
