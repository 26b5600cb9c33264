# shellcheck shell=bash
# A real terminal, from tmux.

terminal() {
    tmux -S "$BATS_TEST_TMPDIR/tmux" -f /dev/null "$@" 3>&-
}

# open_terminal COLUMNS LINES COMMAND_LINE
open_terminal() {
    needs_command tmux
    at_exit terminal capture-pane -p
    at_exit terminal kill-server
    terminal new-session -d -x "$1" -y "$2" "$3"
}

enter() {
    terminal send-keys "$1" Enter
}

# shows PATTERN [TIMES]: that many lines match. It leaves the screen in ./screen.
shows() {
    terminal capture-pane -p >screen
    (($(grep -Ec -- "$1" screen) >= ${2-1}))
}

lacks() {
    ! shows "$1"
}
