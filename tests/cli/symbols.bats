#!/usr/bin/env bats
# shellcheck disable=SC2016 # $ is for sh
# companions/symbols, through the symbolize driver.

load ../lib/common

RECURSION='park;recurse;recurse;recurse;main;'

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    needs_built symbolize
    cp "$(command -v parked)" program
}

# park COMMAND...: runs it until it says that it is ready, and sets pid.
park() {
    rm -f ready
    start "$@" >ready
    pid=$!
    disown
    at_exit rm -f "/tmp/perf-$pid.map"
    eventually test -s ready
}

# stack_has TEXT [ARGUMENT...]: the stack has those frames, and is complete.
stack_has() {
    local text=$1
    shift
    [[ $# -gt 0 ]] || set -- stack "$pid"
    run -0 symbolize "$@"
    [[ $output == *"$text"*complete ]]
}

start_naming() {
    coproc symbolize names "$pid" 3>&-
    started+=("$COPROC_PID")
    disown
    read -r -t 20 _ <&"${COPROC[0]}"
}

# is_named ADDRESS ANSWER
is_named() {
    local answer
    printf '%x\n' "$1" >&"${COPROC[1]}"
    read -r -t 20 answer <&"${COPROC[0]}"
    echo "$answer"
    [[ $answer == "$2" ]]
}

address_of() {
    echo $((0x$(sed -n '1s/-.*//p' "/proc/$pid/maps") + 0x$(nm program | sed -n "s/ . $1\$//p")))
}

dump_core() {
    needs_command gdb
    gdb -nx -batch -readnever -iex 'set debuginfod enabled off' -p "$pid" -ex 'gcore core' >/dev/null 2>&1
}

needs_namespaces() {
    unshare --mount --pid --fork true 2>/dev/null || skip 'cannot make namespaces'
}

@test "symbols: recursion unwinds without frame pointers, and a short copy is called cut" {
    park ./program recursion
    stack_has "$RECURSION"
    stack_has "$RECURSION" stack "$pid" 8192
    run -0 symbolize stack "$pid" 32
    [[ $output == *';cut' ]]
}

@test "symbols: signal frames, another stack, a null call and a realigned frame unwind" {
    park ./program signal
    stack_has 'park;handler;<signal>;fault;interrupted;main;'
    park ./program altstack
    stack_has 'park;handler;<signal>;fault;interrupted;main;'
    park ./program null
    stack_has 'park;handler;<signal>;?;interrupted;main;'
    park ./program realigned
    stack_has 'park;realigned;main;'
}

@test "symbols: the stack is right at every instruction, in the PLT and the vDSO too" {
    park ./program clock
    symbolize steps "$pid" 3000 >stacks
    run -1 grep -v 'read_clock;main;.*;complete$' stacks
    grep -q '^clock_gettime@plt;read_clock;' stacks
    grep -q ';clock_gettime;read_clock;' stacks
}

@test "symbols: static programs, and those with only .debug_frame, unwind" {
    cc -D_GNU_SOURCE -O2 -g -static -fno-asynchronous-unwind-tables -fno-unwind-tables \
        "$PROJECT/tests/workloads/parked.c" -o static
    park ./static signal
    stack_has 'park;handler;<signal>;fault;interrupted;main;'
}

@test "symbols: inlined functions have their own lines" {
    local source=$PROJECT/tests/workloads/parked.c
    park ./program recursion
    run -0 symbolize lines "$pid"
    [[ $output == *"inlined /"*"/parked.c:$(sed -n '/the inlined line/=' "$source")"$'\n'"recurse /"*"/parked.c:$(sed -n '/the calling line/=' "$source")"$'\n'* ]]
}

@test "symbols: generated code is named from a growing map, and unwound by its frame pointer" {
    park ./program jit
    stack_has 'park;JS:generated code;run_generated;main;'
    read -r page _ <"/tmp/perf-$pid.map"
    start_naming
    printf '%x 10 la' $((page + 64)) >>"/tmp/perf-$pid.map"
    is_named $((page + 66)) '? no symbol'
    echo ter >>"/tmp/perf-$pid.map"
    is_named $((page + 66)) later+2
}

@test "symbols: a long map in falling order is read in time, and its later lines replace earlier" {
    park ./program jit
    read -r page _ <"/tmp/perf-$pid.map"
    awk 'BEGIN { for (i = 500000; i; i--) printf "%x 10 f%d\n", 16 * i, i }' >>"/tmp/perf-$pid.map"
    printf '%x 20 first\n%x 20 second\n%x 20 both\n' $((page + 64)) $((page + 96)) $((page + 80)) >>"/tmp/perf-$pid.map"
    start_naming
    is_named $((page + 111)) both+31
    is_named $((page + 64)) '? no symbol'
    is_named $((page + 112)) '? no symbol'
}

@test "symbols: a map left by an earlier process is not believed" {
    park ./program jit
    touch -d '1 hour ago' "/tmp/perf-$pid.map"
    stack_has 'park;?;run_generated;'
}

@test "symbols: code and data keep their names after the process and its file have gone" {
    park ./program recursion
    code=$(address_of park) data=$(address_of parked_zeroes)
    start_naming
    kill "$pid"
    rm program
    is_named $((code + 1)) park+1
    is_named $((data + 60000)) parked_zeroes+60000
}

@test "symbols: a file that is written over gives no names, and says so" {
    park ./program recursion
    code=$(address_of park)
    start_naming
    kill "$pid"
    eventually cp /bin/true program 2>/dev/null
    is_named "$code" '? the file was written over'
}

@test "symbols: a replaced program is read through its process" {
    park ./program recursion
    rm program
    cp /bin/true program
    cp /bin/true 'program (deleted)'
    stack_has "$RECURSION"
}

@test "symbols: files and JIT maps are found in other mount and pid namespaces" {
    needs_namespaces
    # There, /tmp/program is the workload; its pid is 1. Run by the loader, it is not /proc/PID/exe.
    park unshare --mount --pid --fork --kill-child sh -c \
        'exec 4<program && mount -t tmpfs none /tmp && cat <&4 >/tmp/program && exec "$0" /tmp/program jit' \
        "$(readelf -l program | sed -n 's/.*interpreter: \(.*\)]/\1/p')"
    inside=$(pgrep -P "$pid")
    stack_has 'park;JS:generated code;run_generated;main;' stack "$inside"
    # Without these capabilities, map_files is closed too.
    run -0 setpriv --bounding-set -all,+sys_ptrace symbolize stack "$inside"
    [[ $output == *'park;JS:generated code;run_generated;main;'* ]]
}

@test "symbols: a debug file is found by its link, and refused if it is another build's" {
    mkdir .debug
    objcopy --only-keep-debug program .debug/program.debug
    objcopy --strip-all --add-gnu-debuglink=.debug/program.debug program
    park ./program recursion
    stack_has "$RECURSION"
    stack_has 'inlined /' lines "$pid"

    objcopy --only-keep-debug "$(command -v work)" .debug/program.debug
    stack_has ';?;?;?;?;?;'
}

@test "symbols: without a build id, a debug file is checked by its CRC" {
    objcopy --remove-section .note.gnu.build-id program 2>/dev/null
    objcopy --only-keep-debug program program.debug
    objcopy --strip-all --add-gnu-debuglink=program.debug program
    symbolize list program | grep -q ' normal recurse$'
    echo >>program.debug
    run -0 symbolize list program
    [[ $output != *recurse* ]]
}

@test "symbols: a debug file is found by build id under the process's root" {
    needs_namespaces
    [[ -d /usr/lib/debug ]] || skip 'there is no /usr/lib/debug to mount on'
    id=$(readelf -n program | sed -n 's/.*Build ID: //p')
    mkdir -p "debug/.build-id/${id:0:2}"
    objcopy --only-keep-debug program "debug/.build-id/${id:0:2}/${id:2}.debug"
    strip program
    park unshare --mount sh -c 'mount --bind debug /usr/lib/debug && exec ./program recursion'
    stack_has "$RECURSION"
}

@test "symbols: lists, offsets and PLT entries agree with binutils; C++ and Rust are demangled" {
    cat >names.c <<'END'
#include <stdio.h>
#define DEFINE(name, linked) void name(void) __asm__(linked); void name(void) { puts(linked); }
DEFINE(a, "_ZN5shape4areaEi")
DEFINE(b, "_ZN4core3fmt5write17h0123456789abcdefE")
DEFINE(c, "_RNvNtCs1234_7mycrate3foo3bar")
int main(void) { return 0; }
END
    cc -no-pie -rdynamic names.c -o names
    symbolize list names >listed
    grep -q ' normal shape::area(int)$' listed
    grep -q ' dynamic core::fmt::write$' listed
    grep -q ' normal mycrate::foo::bar$' listed
    for name in main puts@plt; do
        read -r address _ _ _ offset < <(objdump -dF names | grep "^[0-9a-f]* <$name>")
        grep -q "^$address [0-9]* ${offset%):} [a-z]* $name\$" listed
    done
    run -1 symbolize list names.c
    [[ $output == *'names.c is not an ELF file' ]]
}

@test "symbols: a mapping replaces what it overlaps, and fork copies" {
    run -0 symbolize records < <(printf '%s\n' '100 500 0 a' '200 300 0 b' \
        '600 700 0 c' '700 800 0 d' fork '450 750 7 e' '200 300 5 f')
    [[ $output == $'100 200 0 a\n200 300 5 f\n300 450 200 a\n450 750 7 e\n750 800 50 d' ]]
}

@test "symbols: the kernel's functions are named" {
    address=$(sed -n '/ T schedule$/{s/ .*//p; q}' /proc/kallsyms)
    ((0x$address)) || skip 'the kernel hides its addresses'
    run -0 symbolize kernel <<<"$(printf '%x' $((0x$address + 4)))"
    [[ ${lines[1]} == schedule+4 ]]
}

@test "symbols: a kernel that hides its addresses is given as the reason" {
    (($(</proc/sys/kernel/perf_event_paranoid) >= 2)) || skip 'this kernel shows them to everyone'
    local blind=()
    [[ $EUID -ne 0 ]] || blind=(setpriv --bounding-set -syslog)
    run -0 "${blind[@]}" symbolize kernel <<<ffffffff81000004
    [[ ${lines[1]} == '? '*hides* ]]
}

@test "symbols: a core unwinds, but never with a file of another build" {
    park ./program signal
    dump_core
    stack_has 'park;handler;<signal>;fault;interrupted;main;' core core
    rm program
    cp -p "$(command -v work)" program
    run -0 symbolize core core
    [[ $output != *main* ]]
}

@test "symbols: damaged cores and programs are read safely" {
    park ./program recursion
    dump_core
    head -c 1000 core >short
    run -1 symbolize core short
    [[ $output == *'short is cut short'* ]]
    mkfifo fifo
    run -1 symbolize core fifo
    symbolize damage core 60 >/dev/null
    cp program copy
    symbolize damage copy 500 >/dev/null
}
