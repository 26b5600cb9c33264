#!/usr/bin/env bats
# cputop on workloads whose answers are known.
# shellcheck disable=SC2154 # run and the shared files set these

load ../lib/cputop

@test "time splits 70/30 between two callers, with no frame pointers" {
    sample hotspots split 500
    sampled 'share(under("main;major_caller;spin")) | between(0.6; 0.8)'
    sampled 'share(under("main;minor_caller;spin")) | between(0.2; 0.4)'
    sampled 'under("spin") | all(.frames[0] == "_start")'
    sampled 'summary.samples == samples and first.type == "run" and last == {type: "end", status: 0}'
}

@test "every page fault is a sample, under its caller" {
    needs_sampling
    cputop -c page-faults --stack-size 1024 --format json -o out hotspots faults 200
    sampled 'under("major_caller;touch_pages") | samples | between(140; 142)'
    sampled 'under("minor_caller;touch_pages") | samples | between(60; 62)'
    cputop -c page-faults --period 10 --stack-size 1024 --format json -o out hotspots faults 1000
    sampled 'under("touch_pages") | samples | between(90; 110)'
}

@test "a tracepoint gives a sample each time" {
    needs_root
    cputop -c "$CALLS" --format json -o out work calls 50
    sampled '(under("main") | samples) == 50'
}

@test "kernel frames follow the user's" {
    needs_root
    sample hotspots faults 30000
    sampled 'under("major_caller;touch_pages") | under("handle_mm_fault") | samples > 0'
    cputop -c cpu-clock:u --format json -o out hotspots faults 30000 split 10
    sampled 'samples > 0 and all(rows("object")[]; .kernel | not)'
}

@test "at a frequency, samples carry the events that they stand for" {
    needs_sampling
    cputop -c page-faults -F 500 --format json -o out hotspots faults 30000
    sampled 'rows("stack") | all(.events >= .samples) and (map(.events) | add) > samples'
}

@test "perf report finds the same hottest function, with about the same share" {
    needs_sampling
    needs_command perf
    local work=(hotspots split 200) ours peers
    perf record -N -q -e cpu-clock:u -F 997 -o perf.data "${work[@]}" || skip 'perf cannot record here'
    read -ra peers < <(perf report -i perf.data --stdio -q --sort symbol 2>/dev/null)
    read -ra ours < <(cputop -c cpu-clock:u -o - "${work[@]}" | sed -n 3p)
    [[ ${ours[-1]} == spin && ${peers[2]} == spin ]]
    ((${ours[0]%.*} > ${peers[0]%.*} - 5 && ${ours[0]%.*} < ${peers[0]%.*} + 5))
}

@test "what is not kept is counted as lost" {
    needs_sampling
    # cputop stands still while the faults come.
    # shellcheck disable=SC2016
    run --separate-stderr cputop -c page-faults --record out sh -c \
        'kill -STOP $PPID; hotspots faults 20000; kill -CONT $PPID; hotspots split 100'
    sampled 'summary.lost > 10000 and (summary.lost + samples | between(20000; 21000))'
    [[ $stderr == *' samples were lost'*', '[1-9]*' lost'* ]]
    cputop --replay out --format folded | grep '^\[lost\] [1-9]'
}

@test "recursion keeps every frame, and a stack deeper than the copy says so" {
    sample hotspots recurse 20 50
    sampled 'under("spin") | length > 0 and all(.frames | map(select(. == "descend")) | length == 20)'
    sample hotspots recurse 150 50
    sampled 'under("spin") | length > 0 and all(.frames[0] == "[truncated]")'
    sample --stack-size 65528 hotspots recurse 150 50
    sampled 'under("main;descend") | under("spin") | length > 0 and all(.frames | map(select(. == "descend")) | length == 150)'
}

@test "threads, children and exec are followed" {
    sample sh -c 'hotspots threads 3 50 fork 50; exec hotspots name last split 50'
    sampled 'under("worker;spin") | (map(.tid) | unique | length) == 3 and all(.name == "worker")'
    sampled 'under("main;forked;spin") | samples > 5'
    sampled 'under("major_caller;spin") | samples > 5 and all(.name == "last")'
    sampled 'under("spin") | map(.pid) | unique | length == 3'
}

@test "an exec from a second thread is followed, from the start and by -p" {
    needs_sampling
    local steps='threads 1 { exec hotspots faults 200 }' options=(-c page-faults --stack-size 1024 --format json -o out)
    # shellcheck disable=SC2086
    cputop "${options[@]}" work $steps
    sampled 'under("major_caller;touch_pages") | (samples | between(140; 142)) and all(.name == "hotspots")'
    rm out
    start_work "await go $steps"
    start cputop "${options[@]}" -p "$target"
    eventually test -s out
    touch go
    wait $!
    sampled 'under("major_caller;touch_pages") | (samples | between(140; 142)) and all(.name == "hotspots")'
}

@test "a set-id program, which the kernel will not follow, is told of" {
    needs_root
    install -o 65534 -m 4755 "$(command -v id)" set-id
    [[ $(./set-id -u) == 65534 ]] || skip 'set-id has no effect here'
    run -0 cputop --record out sh -c './set-id; id; ./set-id; true'
    [[ $output == *' lost, 2 set-id programs not sampled'* ]]
    sampled 'summary.set_id_programs == 2'
}

@test "a program whose exec was among the lost records gets its names from /proc" {
    needs_sampling
    taskset -c 0 true && taskset -c 1 true || skip 'needs CPUs 0 and 1'
    # It leaves the CPU whose ring is full, so the kernel never gets to say that there was a loss.
    # shellcheck disable=SC2016
    start cputop -c page-faults --stack-size 0 --format json -o out taskset -c 0 sh -c 'echo $$ >pid; kill -STOP $PPID
        work faults 40000; exec work name late touch begun await go faults 500 await stop'
    local monitor=$!
    eventually test -e begun
    taskset -pc 1 "$(<pid)"
    kill -CONT $monitor
    eventually grep -qs '"type":"stack"' out
    touch go
    eventually grep -q '"name":"late"' out
    touch stop
    wait $monitor
    # shellcheck disable=SC2016
    sampled 'summary.lost > 0 and (rows("object") | map(select(.path | endswith("/work")).id)) as $work
        | map(select(.name == "late" and .objects == $work)) | samples >= 500'
}

@test "--cpus samples only there" {
    taskset -c 0 true && taskset -c 1 true || skip 'needs CPUs 0 and 1'
    sample --cpus 1 taskset -c 0 sh -c 'hotspots name first split 30; exec taskset -c 1 hotspots split 30'
    sampled 'rows("stack") | all(.name != "first" and all(.cpus[]; .[0] == 1))'
    sampled 'under("main;major_caller;spin") | samples > 0'
}

@test "-p samples the threads that are there and those to come, until the process ends" {
    needs_sampling
    start hotspots until go threads 2 100
    local target=$!
    eventually sh -c "grep -qs worker /proc/$target/task/*/comm"
    start cputop -c cpu-clock --format json -o out -p $target
    eventually test -s out
    sleep 0.3
    touch go
    wait $!
    sampled 'under("main;waiting;spin") | samples > 0'
    sampled 'under("worker;spin") | map(.tid) | unique | length == 3'
}

@test "threads that start during an attach are sampled once" {
    needs_root
    start_work 'spawn 200 { await go } until stop { spawn 1 { await go calls 5 } sleep 2 }'
    start cputop -c "$CALLS" --stack-size 0 --format json -o out -p $!
    eventually test -s out
    touch stop go
    wait $!
    sampled 'rows("stack") | length > 0 and (group_by(.tid) | all(samples == 5))'
}

@test "-d and SIGTERM end an attach with a report, and the target runs on" {
    needs_sampling
    start hotspots until go
    local target=$!
    cputop -d 0.3 -p $target | grep ' spin$'
    start cputop --format json -o out -p $target
    eventually test -s out
    kill -TERM $!
    wait $!
    sampled 'summary and last.status == 0'
    is_in_state $target RS
}

@test "a command keeps its output and status, and outlasts -d" {
    needs_sampling
    run -7 --separate-stderr cputop -d 0.05 sh -c 'sleep 0.2; echo done; exit 7'
    [[ $output == 'done' && $stderr == *' of '*' lost'* ]]
    run -139 cputop sh -c 'ulimit -c 0; kill -SEGV $$'
    run -127 cputop ./absent
    run -125 cputop -o /dev/full true
}

@test "an ordinary user gets user mode, and is told so" {
    needs_root
    [[ $(</proc/sys/kernel/perf_event_paranoid) -eq 2 ]] || skip 'needs kernel.perf_event_paranoid=2'
    become_ordinary
    cp "$CPC_BUILD"/bin/cputop "$CPC_BUILD"/tests/hotspots .
    run -0 "${as[@]}" sh -c 'ulimit -l 64; cputop -c cpu-clock --record out hotspots split 100'
    [[ $output == *'sampling user mode only'* ]]
    sampled 'share(under("main")) > 0.9 and first.sets[0].events[0].mode == "user"'
    run -1 "${as[@]}" cputop -d 0.1
    [[ $output == *'perf_event_paranoid is 2'* ]]
    run -125 "${as[@]}" cputop -c context-switches true
    start sleep 30
    run -1 "${as[@]}" cputop -p $!
    [[ $output == *"no permission to sample process $!"* ]]
}

@test "--annotate finds the hot line, and a recording does so without the program" {
    needs_sampling
    cp "$CPC_BUILD/tests/hotspots" copy
    cputop -c cpu-clock --record out --annotate spin -o live ./copy split 100
    rm copy
    cputop --replay out --annotate spin | diff - live
    grep -q 'hotspots.c$' live
    grep -q 'the hot line' live
    [[ $(awk '$1 ~ /%$/ { sum += $1 } END { print int(sum + 0.5) }' live) -eq 100 ]]
    [[ $(stat -c %a out) == 600 ]]
    # The stacks are saved before debug information is read, which may take the last of the memory.
    sampled 'map(.type) | rindex("stack") < index("summary")'
}

# bats test_tags=unsanitized
@test "running out of memory in debug information is said, and the stacks are saved" {
    local limit failures=0 units=()
    needs_sampling
    command -v cc >/dev/null || skip 'needs cc'
    # libdw makes a hash table for each unit, and does not check that it got the memory.
    echo 'static __attribute__((used)) void f(void) {}' | cc -g -c -x c - -o unit.o
    mapfile -t units < <(yes unit.o | head -n 4000)
    echo 'int main(void) { for (volatile int i = 0; i < 20000000; i++); }' | cc -g "${units[@]}" -x c - -o many
    for ((limit = 8000; limit < 1000000; limit += 600)); do
        rm -f out
        run bash -c "ulimit -c 0 -v $limit; exec cputop -c cpu-clock:u --stack-size 0 --record out ./many"
        grep -qs '"lines"' out && break
        grep -qs '"stack"' out && ((status)) || continue
        [[ $status == 125 && $output == *'out of memory'* ]]
        failures=$((failures + 1))
    done
    ((status == 0 && failures > 0))
}

@test "--annotate has the lines of a compiler's copy of the function" {
    needs_sampling
    objcopy --redefine-sym spin=spin.constprop.0 "$CPC_BUILD/tests/hotspots" copy
    cputop -c cpu-clock --annotate spin -o - ./copy split 50 | grep 'the hot line'
}

@test "a recording keeps its samples when cputop is killed" {
    needs_sampling
    start hotspots until go
    local target=$!
    start cputop -c cpu-clock --record out -p $target
    eventually grep -qs '"type":"stack"' out
    kill -KILL $!
    ends_with 137 $!
    run -0 cputop --replay out -g
    [[ $output == '# '[1-9]*' samples'*' spin'*' waiting'*'was cut off'* ]]
    cputop --symbols out | grep ' spin$'
    is_in_state $target RS
}

@test "a recording that outgrows its disk replays, and the report is whole" {
    needs_sampling
    run -125 bash -c 'ulimit -f 16; exec cputop -c page-faults --stack-size 0 --record out work fork 300 { faults 20 }'
    [[ $output == *'cannot write to out: File too large'* && $output =~ \#\ ([0-9]+)\ samples.*\ ([0-9]+)\ lost ]]
    # On a slow machine, sampling ends with the first batch.
    [[ $output != *' in 0.'* ]] || ((BASH_REMATCH[1] + BASH_REMATCH[2] > 6000))
    run -0 cputop --replay out
    [[ $output == '# '[1-9]*' samples'*'was cut off'* ]]
}

@test "gzip and python3 unwind to their first frame" {
    seq 600000 >numbers
    sample gzip -9 numbers
    sampled 'share(map(select(.frames | any(.[]?; startswith("__libc_start_main"))))) > 0.8'
    [[ -x /usr/bin/python3 ]] || skip 'needs python3'
    sample /usr/bin/python3 -c 'sum(i * i for i in range(5000000))'
    sampled 'share(under("Py_BytesMain")) > 0.8 and share(under("_PyEval_EvalFrameDefault")) > 0.5'
}

@test "bad requests name their fix" {
    run -2 cputop -c page-faults,cpu-clock true
    [[ $output == *'samples one event'* ]]
    run -2 cputop --call-graph tree true
    run -2 cputop --sort size true
    run -2 cputop --format csv true
    [[ $output == *'text, json, folded, html' ]]
    run -2 cputop -F 10 --period 10 true
    run -2 cputop --format folded --top 3 true
    run -2 cputop --preset ipc true
    run -2 cputop --replay "$FIXTURE" --stack-size 8
    [[ $output == *'leave out --stack-size' ]]
    run -2 cputop -c cpu-clock --period 9999 true
    [[ $output == *'give a longer --period'* ]]
    run -125 cputop -F 2000000000 true
    [[ $output == *perf_event_max_sample_rate* ]]
}

# two_builds: ./first and ./second differ only in the name of the function that takes page faults.
two_builds() {
    cp "$(command -v hotspots)" first
    sed s/touch_pages/other_build/g first >second
    chmod +x second
    touch -r first second
}

@test "a program that was written over never gets the next build's names" {
    needs_sampling
    two_builds
    # shellcheck disable=SC2016 # the inner shell expands it
    for replace in 'cp second app' 'cp -p second app' 'rm app; cp second app'; do
        cp -p first app
        # Stopped, cputop reads of the first build only when the second is in its place.
        cputop -c page-faults:u --stack-size 0 --format json -o out sh -c \
            'sleep 0.1; kill -STOP $PPID; ./app name old faults 300; sleep 0.05; '"$replace"'
             ./app name new faults 300; kill -CONT $PPID'
        sampled '(map(select(.name == "old")) | samples >= 300 and (under("other_build") | samples) == 0) and
            (map(select(.name == "new")) | under("other_build") | samples) >= 300'
    done
}

@test "a program whose names were read keeps them, and a copy of the same size and time gets its own" {
    needs_sampling
    two_builds
    printf 'x' | dd of=second bs=1 seek=15 conv=notrunc status=none # in place of a new build id
    cp -p first app
    cputop -c page-faults:u --stack-size 0 --format json -o out sh -c \
        './app name old faults 300; until grep -q "touch_[p]ages" out; do sleep 0.1; done
         cp -p second app; ./app name new faults 300'
    sampled '(map(select(.name == "old")) | under("touch_pages") | samples) >= 300 and
        (map(select(.name == "new")) | under("other_build") | samples) >= 300'
}

@test "tasks that are too short to sample are told of, with a bound on what was missed" {
    sample --period 1000000000 work fork 20 '{' spin 1 '}'
    sampled 'summary | .short_tasks >= 20 and .unsampled_percent == 100'
    cputop --replay out | grep ', up to 100% missed as 2. tasks were too short to sample'
    cputop -c page-faults:u --format json -o out work fork 20 '{' faults 1 '}'
    sampled 'summary | has("short_tasks") | not'
}

@test "an option that the run would not heed is refused" {
    for options in '--annotate f --top 3' '--annotate f -g' '--call-graph caller --format folded' \
        '-g --stack-size 0' '--interval 2 --report' '--half-life 2 -o out' '--filter a --filter b'; do
        # shellcheck disable=SC2086 # several words
        run -2 cputop $options touch ran
    done
    [ ! -e ran ]
    run -2 cputop --info "$FIXTURE" --sort cpu
    run -2 cputop --symbols "$FIXTURE" --filter spin
    run -2 cputop --symbols "$FIXTURE" --record run
}

@test "--stack-size takes chains for any report, and -g says when a recording has none" {
    needs_sampling
    cputop -c page-faults:u --stack-size 512 -o - hotspots faults 10 | grep 'self  *total'
    cputop -c page-faults:u --stack-size 0 --record out -o /dev/null hotspots faults 10
    cputop --replay out -g | grep '^# no call graphs'
}

@test "advice for generated code without names is for the runtime that made it" {
    needs_sampling
    cat >jit.c <<'END'
#include <sys/mman.h>
static void nothing(void) {}
int main(void)
{
    char *code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < 16; i++)
        code[i] = ((char *)nothing)[i];
    __builtin___clear_cache(code, code + 16);
    for (long i = 0; i < 100000000; i++)
        ((void (*)(void))code)();
}
END
    cc -O2 -o other jit.c
    cp other node
    cp other libjvm.so
    run -0 cputop -c cpu-clock ./libjvm.so
    [[ $output == *'jcmd PID Compiler.perfmap'* && $output != *perf-basic-prof* ]]
    run -0 cputop -c cpu-clock ./node
    [[ $output == *perf-basic-prof* ]]
    run -0 cputop -c cpu-clock ./other
    [[ $output == *$'has not written it\n'* ]]
}
