#!/usr/bin/env bats
# callstat: all that was named is counted or told of, and a time is the function's own.

load ../lib/callstat

@test "a compiler's copies count as their function, and a part has its own row" {
    build cc -x c -O0 <<'END'
void copy(void) asm("blend.constprop.0.isra.0"), part(void) asm("blend.part.0");
void copy(void) {}
void part(void) {}
void blend(void) { part(); }
int main(void) { copy(); copy(); blend(); }
END
    count -u a.out:blend ./program
    called 'rows("call") | map([.name, .calls]) == [["blend", 3], ["blend.part", 1]]'
}

@test "an IFUNC is counted whichever variant the target picks, and once if that jumps to another" {
    build cc -x c -O2 <<'END'
volatile int sink, choice;
__attribute__((noinline)) static void plain(void) { sink = 1; }
__attribute__((noinline)) static void fancy(void) { sink = 2; plain(); }
static void (*choose(void))(void) { return choice ? plain : fancy; }
void work(void) __attribute__((ifunc("choose")));
int main(void) { for (int i = 0; i < 10; i++) work(); }
END
    count -L -u a.out:work ./program
    called '(call("work") | .calls == 10 and .untimed == null) and summary.gaps == 0'
    build cc -x c -O0 -fno-builtin <<<'unsigned long strlen(const char *); int main(void) { for (int i = 0; i < 1000; i++) strlen(""); }'
    LC_ALL=C count -u libc:strlen env GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2,-AVX512VL ./program
    called 'call("strlen").calls | between(1000; 1200)'
}

@test "a function in the vDSO makes the report incomplete" {
    [[ $(uname -m) == x86_64 ]] || skip "only x86-64's C library hands calls straight to the vDSO"
    run -0 callstat -u libc:gettimeofday,getppid bash -c :
    [[ $output == *'gettimeofday: '*vDSO*'# incomplete'* ]]
}

@test "so does a call that the debug information shows to be inlined, and that is said once" {
    build cc -x c -g -O2 <<'END'
volatile int sink;
void work(void) { sink++; }
void (*volatile pointer)(void) = work;
int main(void) { work(); pointer(); }
END
    run -0 callstat -u a.out:work ./program
    [[ ${lines[0]} == *'work: '*inlined* && ${lines[1]} == function* && ${lines[-1]} == '# incomplete'* ]]
}

@test "a row names the aliases that it counts too" {
    build cc -x c -O0 <<<'void work(void) {} void toil(void) __attribute__((alias("work"))); int main(void) { work(); toil(); }'
    run -0 callstat -u a.out:work ./program
    [[ ${lines[1]} == work*' 2 program  # also toil' ]]
}

@test "each pattern, language and histogram is honoured or refused" {
    run -125 callstat -u a.out:leaf,laef callmaker leaves 1
    [[ $output == *'# incomplete'*'no function matches laef'* ]]
    run -0 callstat -u 'a.out:leaf,!laef' callmaker leaves 1
    [[ $output == *'no function matches !laef'* ]]
    run -2 callstat -u a.out:leaf, true
    run -2 callstat --histogram arg0 --histogram arg1 true
    run -2 callstat -l tcl -l none true
    interpreter tcl 1 || skip 'needs sys/sdt.h'
    run -125 callstat -l tcl -l perl -l python interpreter tcl 2
    [[ $output == *fib*'no python runtime'* ]]
}

@test "a time that is mostly the probes' is only a bound" {
    build cc -x c -O0 <<'END'
#include <unistd.h>
void empty(void) {}
void outer(void) { for (int i = 0; i < 1000; i++) empty(); }
void slow(void) { usleep(50000); }
int main(void) { outer(); slow(); }
END
    # A wait for the CPU is part of the time, and would hide the probes' share.
    chrt -f 1 true || skip 'needs real-time priority'
    count -L -u a.out:outer,empty,slow chrt -f 1 ./program
    called '(call("outer") | .seconds == null and .seconds_with_probes > 0) and call("slow").seconds >= 0.05'
}

@test "where a runtime reports few entries, no stray time hides the commonest method" {
    build cc -x c <<'END' || skip 'needs sys/sdt.h'
#include <sys/sdt.h>
int main(void) {
    char texts[][8] = {"f.py", "hot", "stray"}, *file = texts[0], *hot = texts[1], *stray = texts[2];
    for (int i = 0; i < 100; i++) DTRACE_PROBE2(python, function__return, file, hot);
    DTRACE_PROBE2(python, function__entry, file, stray);
    DTRACE_PROBE2(python, function__return, file, stray);
}
END
    count -l python -L -T 1 ./program
    called 'rows("call") | map([.name, .calls, .seconds]) == [["f.py:hot", 100, null]]'
}
