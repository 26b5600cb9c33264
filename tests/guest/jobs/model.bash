# shellcheck shell=bash
# shellcheck source=tests/guest/jobs/common.bash
source "${BASH_SOURCE%/*}/common.bash"

# sample NAME EVENT: leaves a line for each sample, with its address.
sample() {
    try "$1" perf record -q -B -N --synth no -e "$2" -c 2000000 -o /tmp/samples pose spin 200
    perf script -i /tmp/samples -F ip >"$1.samples"
}

levels='{slots,topdown-retiring,topdown-bad-spec,topdown-fe-bound,topdown-be-bound,'
levels+='topdown-heavy-ops,topdown-br-mispredict,topdown-fetch-lat,topdown-mem-bound}'

second_opinion chosen -C 1 -e "$levels,cache-misses" true
pose default
taskset -c 1 pose here front-end-bound 0x412e=7e6
second_opinion here -a -A -e "$levels,cache-misses" true
pose default
second_opinion phases -e "$levels" pose retiring spin 200 memory-bound spin 200
try mistyped pose topdown=1/2/3/4
pose default

sample user cycles:u
sample kernel cycles:k
sample precise cycles:upp
json ours cputop -c cycles:upp --stack-size 0 --period 2000000 pose spin 200
try frequency perf record -q -B -N --synth no -e instructions:ppp -F 500 -d -I -o /tmp/samples pose spin 200
perf script -i /tmp/samples -F ip >frequency.samples
dmesg | grep -E 'unchecked MSR|NMI received' >kernel.log || true
