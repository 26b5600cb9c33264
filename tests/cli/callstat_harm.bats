#!/usr/bin/env bats
# callstat: neither the target nor its parent notices the probes being set, whatever becomes of its code.
# shellcheck disable=SC2016 # inner shells have their own variables

load ../lib/callstat

@test "a parent hears of no stop, and a shell with job control gets its child's status" {
    build cc -x c <<'END'
#include <sys/wait.h>
#include <unistd.h>
int main(int argc, char **argv) {
    int status;
    if (!fork()) execvp(argv[1], argv + 1);
    return wait4(-1, &status, WUNTRACED | WCONTINUED, 0) < 0 || status != 0;
}
END
    count -f --stacks 2 -u libm:cbrt ./program callmaker load 3
    called 'call("cbrt").calls == 3 and summary.gaps == 0'
    count -f --stacks 2 bash -c 'set -m; sleep 0.01; exit $?'
}

@test "a library's loading interrupts no other thread, and leaves no tracer" {
    build cc -x c -pthread <<'END'
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>
void *await(void *unused) { epoll_wait(epoll_create(1), &(struct epoll_event){0}, 1, -1); _exit(1); }
int main(void) {
    pthread_create(&(pthread_t){0}, 0, await, 0);
    usleep(50000);
    ((double (*)(double))dlsym(dlopen("libm.so.6", RTLD_NOW), "cbrt"))(8);
    usleep(50000);
    char status[4096] = "";
    fread(status, 1, sizeof status - 1, fopen("/proc/self/status", "r"));
    _exit(!strstr(status, "TracerPid:\t0\n"));
}
END
    count -u libm:cbrt ./program
    called 'call("cbrt").calls == 1'
}

@test "a child that has a tracer of its own keeps it, and what was missed is told" {
    build cc -x c <<'END'
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>
int main(int argc, char **argv) {
    int status, stops = 0, child = fork();
    if (!child) _exit(ptrace(PTRACE_TRACEME, 0, 0, 0) || execvp(argv[1], argv + 1));
    for (; wait(&status) > 0 && WIFSTOPPED(status); stops++) ptrace(PTRACE_CONT, child, 0, 0);
    return stops != 1 || status != 0;
}
END
    cp "$(type -P callmaker)" own
    count -f -u own:leaf ./program ./own naps 500
    called 'call("leaf").calls > 0 and summary.gaps > 0'
}

# Two builds of a plug-in, with price at different places, and a program that loads each in turn.
build_plugins() {
    build cc -x c -O1 -shared -fPIC <<<'long price(long n) { return n + 1; }'
    mv program one.so
    build cc -x c -O1 -shared -fPIC <<<'long added(long n) { return n * 0x1122334455667788 + 5; } long price(long n) { return added(n) != n * 0x1122334455667788 + 5 ? 0 : n + 1; }'
    mv program two.so
    cp one.so plug.so
    build cc -x c <<'END'
#include <dlfcn.h>
#include <stdlib.h>
int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        void *plugin = dlopen("./plug.so", RTLD_NOW);
        long (*price)(long) = dlsym(plugin, "price");
        if (i == 1 && getenv("AWAITS")) system("callmaker await");
        for (long n = 0; n < 100; n++) if (price(n) != n + 1) return 1;
        dlclose(plugin);
        if (system(argv[i])) return 2;
    }
}
END
}

@test "a plug-in that is written over or replaced is unharmed, and counted in one row" {
    build_plugins
    count -L -u plug:price ./program 'cp two.so plug.so' 'cp one.so plug.so' 'rm plug.so; cp two.so plug.so' true
    called '(rows("call") | map([.name, .calls])) == [["price", 400]] and summary.gaps == 0'
}

@test "so is one that a process of -p loads again" {
    build_plugins
    start env AWAITS=1 ./program 'cp two.so plug.so' true
    local target=$!
    eventually test -e ready
    attach -u plug:price -p "$target"
    touch go
    wait "$target"
    wait $!
    called 'call("price").calls == 200'
}

@test "a program that is written over is counted again" {
    build cc -x c <<<'void work(void) {} int main(void) { work(); }'
    mv program one
    build cc -x c <<<'int added(int n) { return n * 77; } void work(void) {} int main(void) { work(); work(); return added(0); }'
    count -f -u app:work sh -c 'cp one app && ./app && cp program app && ./app'
    called 'call("work").calls == 3'
}

@test "a running program that is only touched keeps its probes" {
    cp "$(type -P callmaker)" own
    start ./own await leaves 7
    eventually test -e ready
    attach -u a.out:leaf -p $!
    touch own
    sleep 0.1
    touch go
    wait $!
    called 'call("leaf").calls == 7'
}

@test "a death by SIGTRAP is told with its likely cause" {
    run -133 callstat -u a.out:leaf callmaker leaves 1 raise "$(kill -l TRAP)"
    [[ $output == *'a copy of probed code'*'# incomplete'* ]]
}

@test "a program that moves its code lives, and the report is incomplete" {
    build cc -x c -O0 -fno-toplevel-reorder <<'END'
#define _GNU_SOURCE
#include <string.h>
#include <sys/mman.h>
__attribute__((aligned(65536))) int work(int n) { return n + 1; }
__attribute__((aligned(65536))) int main(int argc, char **argv) {
    work(0);
    char *copy = mmap(0, 65536, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, work, 65536);
    if (argc > 1) {
        mprotect(copy, 65536, PROT_READ | PROT_EXEC);
        mremap(copy, 65536, 65536, MREMAP_MAYMOVE | MREMAP_FIXED, work);
    } else {
        mmap(work, 65536, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
        memcpy(work, copy, 65536);
        mprotect(work, 65536, PROT_READ | PROT_EXEC);
    }
    return work(1) != 2;
}
END
    run -0 callstat -L -u a.out:work ./program
    [[ $output == *'has moved its code'*'# incomplete'* ]]
    run -0 callstat -u a.out:work ./program remap
    [[ $output == *'has moved its code'*'# incomplete'* ]]
}
