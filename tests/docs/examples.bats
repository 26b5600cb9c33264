#!/usr/bin/env bats
# Every example in the README, the guide and the man pages runs, in a guest that has all they need.

load ../lib/common

TOOLS='(cpustat|cputrack|busstat|trapstat|cputop|callstat|procstat)'

documented() {
    sed -n 's/^\$ //p' "$PROJECT/README.md" "$PROJECT/docs/guide.md" | grep -v '^cc '
    grep '^|' "$PROJECT/README.md" | grep -oE "\`$TOOLS [^\`]+\`" | tr -d '`'
    for page in "$PROJECT"/man/*.[17]; do
        sed -n '/^\.SH EXAMPLES/,/^\.SH [A-DF-Z]/p' "$page" | sed 's/\\-/-/g; s/\\(aq/'\''/g; s/ *#.*//' | grep -E "^$TOOLS( |\$)"
    done
}

@test "the examples in the README, the guide and the man pages run" {
    needs_x86_64 # the guest runs the host's programs
    mkdir job
    cd job
    # What the examples name: programs, a build, a file, a process and its core.
    printf '%s\n' '#include <stdlib.h>' 'volatile int sink;' '__attribute__((noinline)) void parse(void) { for (int i = 0; i < 3000000; i++) sink++; }' \
        'int main(void) { void *volatile p = malloc(9); parse(); free(p); }' >app.c
    cc -O2 -g app.c -o app
    cc -O2 -g -pthread -DROUNDS=1 "$PROJECT/docs/examples/slow.c" -o slow
    cp app old && cp app new && cp slow fixed
    printf 'all:\n\t@true\n' >Makefile
    seq 1000 >words
    work sleep 60000 3>&- &
    gcore -o core $! >/dev/null
    mv core.$! core.1234
    kill $!

    # A gate may find anything in an emulator. The language runtimes are in make test-full.
    documented | grep -Ev 'callstat.* -l ' | awk '!seen[$0]++' >examples
    [ "$(wc -l <examples)" -gt 40 ]
    cat >script <<'END'
export TERM=xterm SHELL=/bin/bash
mkdir /sys/fs/cgroup/system.slice
work sleep 600000 &
while read -r example; do
    limit=1.5
    [[ ! $example =~ \./|make|gzip|procstat|--replay|--record|--doctor|--list|\ ls ]] || limit=60
    command="timeout --foreground --preserve-status -s TERM $limit ${example// 1234/ $!}"
    script -qec "set -o pipefail; ${command/#timeout* .\/slow &/./slow &}" last </dev/null >/dev/null
    status=$?
    [[ $status == 0 || ($example == *--fail-above* && $status == [34]) ]] || { echo "$example: $status" && cat last; }
done <examples
END
    "$PROJECT/tests/guest/rig/boot" --cpus 2 --timeout 600 . script
    cat output
    [ ! -s output ]
}
