#!/usr/bin/env bats
# Installing, from a clone and from the package, and using the result with the source gone.

load ../lib/common

setup_file() {
    export ROOT=$BATS_FILE_TMPDIR/local PACKAGED=$BATS_FILE_TMPDIR/packaged DEBS=$BATS_FILE_TMPDIR/debs
    unset MAKEFLAGS MAKELEVEL BUILD
    cd "$BATS_FILE_TMPDIR" || return

    # A repository of the files as they are now, so that changes not yet committed are tested too.
    mkdir origin
    tar -C "$PROJECT" --exclude=./build --exclude=./.git -c . | tar -xC origin
    git -C origin init -q && git -C origin add -A && git -C origin -c user.name=test -c user.email= commit -qm test
    git clone -q "file://$PWD/origin" clone
    make -s -C clone -j"$(nproc)" CC=clang WERROR=1 CFLAGS='-O1 -DMARK=1' LDFLAGS=-Wl,-z,now install PREFIX="$ROOT"
    make -s -C clone install PREFIX=/usr DESTDIR="$PWD/staged"
    find staged ! -type d >staged.files
    make -s -C clone uninstall PREFIX=/usr DESTDIR="$PWD/staged"
    make -s -C clone deb BUILD="$DEBS" >deb.log 2>&1 || { tail -n 30 deb.log && false; }
    dpkg-deb -x "$DEBS"/cpctools_*.deb "$PACKAGED"
    rm -rf origin clone
}

@test "DESTDIR takes every file, and uninstall leaves none" {
    cd "$BATS_FILE_TMPDIR"
    for file in bin/{cpustat,cputop,callstat,procstat} lib/libcounters.{a,so,so.0} include/counters.h lib/pkgconfig/libcounters.pc \
        share/man/{man1/trapstat.1,man3/libcounters.3,man5/cpc-events.5,man7/cpctools.7}; do
        grep -qx "staged/usr/$file" staged.files
    done
    [ -z "$(find staged ! -type d)" ]
    [ -z "$(find "$ROOT" "$PACKAGED" -type f -perm /6000)" ]
}

@test "CC and LDFLAGS are honoured" {
    readelf -p .comment "$ROOT/bin/cpustat" | grep -q clang
    readelf -d "$ROOT/bin/cpustat" | grep -q BIND_NOW
}

@test "the four main uses run from both installations, on the guest's PMU" {
    needs_x86_64 # the guest runs the host's programs
    mkdir job
    cp -a "$ROOT/bin" job/local
    cp -a "$PACKAGED/usr/bin" job/packaged
    cat >job/script <<'END'
set -e
for bin in local packaged; do
    $bin/cpustat --format json -c pic0=cycles,pic1=instructions,sys -c pic0=branches,pic1=branch-misses,sys 0.2 2
    $bin/cputrack --format json -o - -c pic0=Cycle_cnt,pic1=Instr_cnt true
    $bin/busstat --format json -w dram0,pic0=mem_reads,pic1=mem_writes 0.2 1
    $bin/trapstat --format json 0.2 1
done >out.json
END
    "$PROJECT/tests/guest/rig/boot" job script
    holds job/out.json 'rows("total") | map(.counts | .instructions // .Instr_cnt // .mem_reads // .["dtlb-miss"] | select(. > 0)) | length == 8'
}

@test "the docs' examples build with pkg-config: shared, static and as C++" {
    export PKG_CONFIG_PATH=$ROOT/lib/pkgconfig
    read -ra shared < <(pkg-config --cflags --libs libcounters)
    read -ra static < <(pkg-config --static --cflags --libs libcounters)
    sed -n '/^\.EX/,/^\.EE/{/^\.E/d; s/\\-/-/g; s/\\e/\\/g; p}' "$ROOT/share/man/man3/libcounters.3" >manual.c
    cc -Wall -Werror manual.c "${shared[@]}" -o manual
    LD_LIBRARY_PATH=$ROOT/lib ./manual | grep -q '^task-clock [1-9]'

    cc -Wall -Werror "$PROJECT/docs/examples/regions.c" "${static[@]/#-lcounters/-l:libcounters.a}" -o static
    ./static | grep -Eq ' all +total +[1-9][0-9]* +[0-9]+ +1 first$'
    g++ -std=c++20 -Wall -Werror -x c++ "$PROJECT/docs/examples/regions.c" "${shared[@]}" -o plus
    LD_LIBRARY_PATH=$ROOT/lib ./plus | grep -q ' again$'

    read -ra packaged < <(PKG_CONFIG_SYSROOT_DIR=$PACKAGED PKG_CONFIG_PATH=$(echo "$PACKAGED"/usr/lib/*/pkgconfig) pkg-config --cflags --libs libcounters)
    cc manual.c "${packaged[@]}" -o packaged
    LD_LIBRARY_PATH=$(echo "$PACKAGED"/usr/lib/*-linux-gnu) ./packaged | grep -q '^page-faults'
}

@test "lintian accepts the package, which declares its conflict and the libraries that it loads" {
    lintian --fail-on error,warning "$DEBS"/cpctools_*.deb
    [ "$(dpkg-deb -f "$DEBS"/cpctools_*.deb Conflicts)" = cpustat ]
    dpkg-deb -f "$DEBS"/cpctools_*.deb Depends | grep libpfm4 | grep libsensors | grep -q libnuma
}

# completes WORD...: what bash offers for the last word.
completes() {
    # shellcheck source=/dev/null
    source "$ROOT/share/bash-completion/completions/$1"
    COMP_LINE=$* COMP_WORDBREAKS=$' \t\n=:'
    COMP_POINT=${#COMP_LINE}
    _cpctools "$1"
    echo "${COMPREPLY[*]}"
}

@test "bash completes options, events, presets, traps and devices" {
    [ "$(completes cpustat --pre)" = --preset ]
    [ "$(completes cpustat --preset os,top)" = os,topdown ]
    [ "$(completes cpustat --format=pro)" = prometheus ]
    [ "$(completes cputrack -c cs,TASK-)" = cs,task-clock ]
    [ "$(completes cputrack -c cs,pic1=task-)" = task-clock ]
    [ "$(completes procstat st)" = stack ]
    [ "$(completes procstat map --format "")" = "text json" ]
    [ "$(completes procstat stack --format f)" = folded ]
    [ "$(completes cputop --format fo)" = folded ]
    [ "$(completes trapstat -e major)" = major-fault ]
    [ "$(completes busstat -w node0,pic0=remote)" = remote_allocs ]
}

@test "zsh completes events and presets" {
    term() { tmux -S "$BATS_TEST_TMPDIR/tmux" -f /dev/null "$@"; }
    term new-session -d -x 100 -y 20 'zsh -f' 3>&-
    term send-keys "fpath+=$ROOT/share/zsh/site-functions; autoload compinit; compinit -uD" Enter
    term send-keys 'cputrack -c cs,pic1=task-c' Tab '--preset topd' Tab
    for _ in {1..100}; do
        term capture-pane -p >screen
        ! grep -q topdown screen || break
        sleep 0.1
    done
    term kill-server
    grep -q 'cputrack -c cs,pic1=task-clock --preset topdown' screen
}
