#!/usr/bin/env bats
# callstat on Debian's own runtimes. fib(15) makes 1,973 calls.
# shellcheck disable=SC2016 # the languages' own variables

load ../lib/callstat

needs() {
    [[ -x /usr/bin/$1 ]] || skip "needs Debian's $1"
    PATH=$(dirname "$(type -P callstat)"):/usr/bin:$PATH
}

@test "Python, which may fire only its return probe" {
    needs python3
    printf '%s\n' 'def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)' 'def fail(): raise ValueError' \
        'fib(15)' 'try: fail()' 'except ValueError: pass' >fib.py
    count -l python -L python3 fib.py
    called "call(\"$PWD/fib.py:fib\").calls == 1973 and call(\"$PWD/fib.py:fail\").calls == 1"
    called "(call(\"$PWD/fib.py:fib\") | .seconds // .seconds_with_probes) > 0 or noted(\"only its return probe\")"
}

@test "Java" {
    needs javac
    echo 'class Fib { static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
        public static void main(String[] words) { fib(22); } }' >Fib.java
    javac Fib.java
    run -0 count -l java -L java Fib
    [[ $output == *"turning on java's probes"* ]]
    called 'call("Fib.fib") | .calls == 57313 and (.seconds // .seconds_with_probes) > 0'
}

@test "Ruby, found from a script's first line" {
    needs ruby
    printf '%s\n' '#!/usr/bin/env ruby' 'def fib(n) = n < 2 ? n : fib(n - 1) + fib(n - 2)' 'fib(15)' >fib
    chmod +x fib
    TMPDIR=$PWD RUBYOPT=--disable-gems count -l auto -L ./fib
    called 'call("Object#fib") | .calls == 1973 and (.seconds // .seconds_with_probes) > 0'
    run ! compgen -G '*.rb'
}

@test "PHP" {
    needs php
    echo '<?php function fib($n) { return $n < 2 ? $n : fib($n - 1) + fib($n - 2); }
        class Job { function run() { fib(15); } } (new Job)->run();' >fib.php
    count -l php -L php fib.php
    called 'call("fib").calls == 1973 and ([call("Job::run", "fib") | .seconds // .seconds_with_probes] | .[0] >= .[1] and .[1] > 0)'
}

@test "a running PHP whose probes are off is explained" {
    needs php
    start php -r 'function nap() { usleep(1000); } touch("ready"); for (;;) nap();'
    eventually test -e ready
    run -0 callstat -l auto -p $! 0.2 1
    [[ $output == *'must be started with USE_ZEND_DTRACE=1'* ]]
}

@test "Debian's Perl and Tcl have no probes" {
    needs perl
    run -125 callstat -l perl perl -e 1
    [[ $output == *'this perl has no USDT probes'*-Dusedtrace ]]
    needs tclsh
    run -125 callstat -l auto tclsh /dev/null
    [[ $output == *'this tcl has no USDT probes'*--enable-dtrace ]]
}

@test "Go gets no return probes, and growing its stack adds no calls" {
    needs go
    printf '%s\n' 'package main' '//go:noinline' 'func descend(n int) int { if n == 1 { return 1 }; return descend(n-1) + 1 }' \
        'func main() { descend(5000) }' >deep.go
    GOCACHE=$PWD/cache GOTOOLCHAIN=local go build deep.go
    count -L -u a.out:main.descend --histogram arg0 ./deep
    called 'noted("is Go") and (call("main.descend") | .calls == 5000 and .seconds == null and .histogram.buckets[-1].calls == 905)'
}
