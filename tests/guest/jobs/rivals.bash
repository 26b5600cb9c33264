# shellcheck shell=bash
# Other users of the PMU, on a machine whose cache preset needs all that the watchdog leaves.
# shellcheck source=tests/guest/jobs/common.bash
source "${BASH_SOURCE[0]%/*}/common.bash"

# A program with pinned counters of its own, as KVM has for a guest, is on each CPU.
victims=()
for cpu in 0 1; do
    perf stat -x, -o victim$cpu.csv -e '{r11,r12}:D' taskset -c $cpu \
        bash -c ": >/tmp/up$cpu; until [[ -e /tmp/down ]]; do :; done" &
    victims+=($!)
    work await /tmp/up$cpu
done
record beside_pinned cpustat --preset cache 0.3 3
record traps_beside_pinned trapstat -t 0.3 2
try doctor_beside_pinned cpustat --doctor
: >/tmp/down
wait "${victims[@]}"

# Commands that start a rival for whole CPUs, and wait until it counts.
cat >/tmp/rival <<'EOF'
cpustat -c "$1" --output /tmp/rival.out 0.1 2>/dev/null &
echo $! >/tmp/rival.pid
until grep -qs tick /tmp/rival.out; do sleep 0.1; done
EOF

end_rival() {
    kill "$(</tmp/rival.pid)"
    while [[ -e /proc/$(</tmp/rival.pid)/fd/0 ]]; do sleep 0.1; done
    rm /tmp/rival.out
}

sh /tmp/rival r11
record earlier cputrack --preset cache pose spin 300
try earlier_regions stretches regions cache 200 :
end_rival

# The first child has inherited the group by the time that the rival comes.
late='(work await /tmp/go; pose spin 800) & sh /tmp/rival r11,r12; : >/tmp/go; wait; pose spin 300'
record later cputrack -T 0.2 --preset cache sh -c "$late"
end_rival
rm /tmp/go
record later_threads cputrack -f -T 0.2 --preset cache sh -c "$late"
end_rival
try later_handle stretches handle cache 300 : 'sh /tmp/rival r11,r12' :
end_rival
try later_regions stretches regions cache 400 : 'sh /tmp/rival r11,r12' :
end_rival

sh /tmp/rival r11,r12,r13,r14,r15
record full cputrack --preset cache pose spin 100
try full_sampled cputop -c branches --report pose spin 100
try full_doctor cputrack --doctor
end_rival

for name in earlier_regions later_handle later_regions; do mv $name.out $name.json; done
record undisturbed cputrack --preset cache pose spin 100
try undisturbed_sampled cputop -c branches --report sh -c 'pose spin 100; taskset -c 1 pose spin 100'
