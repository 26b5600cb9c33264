# shellcheck shell=bash
# A real browser.

load ../lib/common

# browse PAGE: leaves the drawn document in ./dom, and fails on any script error.
browse() {
    local sandbox=()
    needs_command chromium
    [[ $EUID -ne 0 ]] || sandbox=(--no-sandbox)
    chromium "${sandbox[@]}" --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
        --disable-component-update --disable-sync --user-data-dir="$PWD/profile" --enable-logging=stderr \
        --dump-dom "file://$PWD/$1" >dom 2>log 3>&-
    if grep 'CONSOLE' log; then return 1; fi
}
