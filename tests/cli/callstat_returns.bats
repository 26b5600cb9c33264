#!/usr/bin/env bats
# callstat: the times and results of functions, however they end, and at no harm to the target.
# shellcheck disable=SC2016 # jq's variables

load ../lib/callstat

@test "recursion, however deep, is timed once in each thread" {
    count -L -u a.out:descend callmaker threads descend 300
    called 'summary.time as $whole | call("descend") | .calls == 1200 and (.seconds | between(0.2; 4 * $whole)) and .untimed == null'
}

@test "each nested call has its own start, and those too deep to keep are reported" {
    # Each level naps 20 ms before it goes deeper, so the outermost of four takes 80 ms.
    build cc -x c -O0 <<'END'
#include <unistd.h>
void nest(int n) { usleep(20000); if (n > 1) nest(n - 1); }
int main(void) { nest(4); }
END
    count --histogram time -u a.out:nest ./program
    called 'summary.time as $whole | call("nest") | (.seconds | between(0.08; $whole))
        and ([.histogram.buckets[].calls] | add == 4) and .histogram.buckets[-1].high >= 8e7'
    count --histogram time -u a.out:descend callmaker descend 300
    called 'summary.lost == 60 and noted("more than 240 deep")'
}

@test "a call that never returns is untimed, and says so" {
    count -L -u a.out:escape callmaker escapes 5
    called '(call("escape") | .calls == 6 and .untimed == 5) and noted("5 calls were not seen to return")'
}

@test "exceptions and cancellation pass through timed functions, of C and of C++" {
    build g++ -x c++ -O2 -pthread <<'END'
#include <cstdio>
#include <cstdlib>
#include <pthread.h>
struct Guard { ~Guard() { puts("unwound"); } };
int mode, pair[2];
[[gnu::noipa]] int compare(const void *, const void *) { if (mode == 1) throw 1; if (mode == 2) pthread_exit(0); return 0; }
void *sort(void *) { Guard guard; qsort(pair, 2, sizeof *pair, compare); return 0; }
int main() {
    pthread_t thread;
    for (int i = 0; i < 6; i++) try { mode = i % 2; sort(0); } catch (int) { puts("caught"); }
    mode = 2; pthread_create(&thread, 0, sort, 0); pthread_join(thread, 0);
}
END
    ./program >alone
    count -L -u libc:qsort -u a.out:compare ./program >timed
    cmp alone timed
    called '[call("qsort", "compare")] | length == 2 and all(.calls == 7 and .untimed == 4 and (.seconds // .seconds_with_probes) > 0)'
}

@test "a program that switches stacks is unharmed" {
    count -L -u a.out:yield -u libc:swapcontext callmaker switches 50 leaves 1
    called 'call("yield") | .calls == 100 and .untimed <= 50'
}

@test "a tail call is followed to its return, without symbols and into a library" {
    build cc -x c -O2 -s -rdynamic <<'END'
#include <unistd.h>
#define KEPT __attribute__((noinline))
volatile int sink;
KEPT static int nameless(int n) { usleep(n); return sink + 77; }
KEPT int inward(int n) { return nameless(n + sink); }
KEPT int outward(int n) { return usleep(n + sink); }
KEPT int chain(int n) { return inward(n + sink); }
int main(void) { sink = outward(30000); return chain(30000) != 77; }
END
    count -L --trace -u a.out:inward,outward,chain ./program
    called '[call("inward", "outward", "chain")] | all(.calls == 1 and .seconds >= 0.03)'
    called 'rows("trace") | map(select(.event == "return") | [.name, .result, .depth]) == [["outward", 0, 0], ["inward", 77, 1], ["chain", 77, 0]]'
}

@test "a loop at a function's start, vector code, a computed goto and constants among code are all left right" {
    [[ $(uname -m) == x86_64 ]] && grep -qw avx /proc/cpuinfo || skip 'needs x86-64 with AVX'
    build cc -x c -O1 <<'END'
#define FUNCTION(name, code) asm(".text; .type " #name ", @function; " #name ": " code "; .size " #name ", . - " #name); int name(int);
FUNCTION(spin, "1: dec %edi; jnz 1b; vzeroupper; mov $5, %eax; ret")
FUNCTION(vector, "vzeroupper; mov $6, %eax; ret")
FUNCTION(constant, "mov 1f(%rip), %eax; ret; 1: .long 0xc3c3c3c3")
FUNCTION(computed, "lea 1f(%rip), %rax; test %edi, %edi; js 1f; jmp *%rax; 1: mov $7, %eax; ret")
FUNCTION(empty, "ret")
int main(void) { int wrong = 0; for (int i = 0; i < 3; i++) empty(0), wrong |= computed(0) != 7 || spin(10) != 5 || vector(0) != 6 || constant(0) != (int)0xc3c3c3c3; return wrong; }
END
    count -L -u a.out:spin,vector,constant,computed,empty ./program
    called 'rows("call") | length == 5 and all(.calls == 3 and .untimed == null)'
    count -u a.out:spin ./program
    called 'call("spin").calls == 3'
}

@test "times and stacks come from one run" {
    count -L --stacks 2 -u a.out:left,leaf callmaker split 5
    called 'call("leaf").untimed == null and (rows("stack") | any(.frames == ["left", "leaf"] and .samples == 10))'
}
