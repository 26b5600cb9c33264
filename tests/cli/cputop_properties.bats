#!/usr/bin/env bats
# cputop's laws, on random recordings, workloads and options. CPC_SEED chooses other ones.
# shellcheck disable=SC2016 # jq and awk have variables too

load ../lib/cputop

# random_recording SEED: few names and deep stacks, so that there is much sharing and recursion.
random_recording() {
    head -n 1 "$FIXTURE"
    awk -v seed="$1" 'function upto(n) { return 1 + int(rand() * n) }
        BEGIN {
            srand(seed)
            for (left = upto(300); left > 0; left--) {
                frames = "\"f" upto(6) "\""
                for (depth = upto(upto(40)); depth > 1; depth--) frames = frames ",\"f" upto(6) "\""
                here = upto(50); there = upto(50); tid = upto(5)
                printf "{\"type\":\"stack\",\"frames\":[%s],\"samples\":%d,\"name\":\"c%d\",\"tid\":%d,\"cpus\":[[0,%d],[%d,%d]]}\n",
                    frames, here + there, tid % 3, tid, here, upto(3), there
            }
        }'
    echo '{"type":"end","status":0}'
}

# sums FILTER: "KEY SUM" in order, for the [KEY, SAMPLES] that the filter makes of ./run's stacks.
sums() {
    jq -rs "map(select(.frames) | $1)"' | group_by(first)[] | "\(first[0]) \(map(last) | add)"' run | sort
}

@test "each entry has its own stacks' samples, by every key" {
    for seed in {1..4}; do
        random_recording "${CPC_SEED:-1}$seed" >run
        for key in 'symbol [.frames[-1], .samples]' 'command [.name, .samples]' 'cpu .cpus[]'; do
            cputop --replay run --sort "${key%% *}" | awk 'NR > 2 { print $NF, $($2 ~ /%/ ? 3 : 2) }' | sort | diff - <(sums "${key#* }")
        done
        cputop --replay run --format folded | sort | diff - <(sums '[([.name] + .frames | join(";")), .samples]')
    done
}

@test "self adds up to the whole, total is the share of stacks with the function, and a graph's leaves add up to their entry" {
    for seed in {1..4}; do
        random_recording "${CPC_SEED:-1}$seed" >run
        sums '(.frames | unique[]) as $name | [$name, .samples]' >totals
        cputop --replay run --call-graph flat,0 | awk 'function is_near(a, b, slack) { return (a - b) ^ 2 <= slack ^ 2 }
            NR == FNR { total[$1] = $2; next }
            FNR == 1 { whole = $2 }
            NF == 5 && FNR > 2 { self = $1; sum += $3; wrong += !is_near($1, 100 * $3 / whole, 0.0051) + !is_near($2, 100 * total[$5] / whole, 0.0051) }
            NF == 1 && /%/ { chains++; shares += $1 }
            NF == 0 { wrong += !is_near(shares, self, 0.0051 * (chains + 1)); graphs++; chains = shares = 0 }
            END { exit wrong || sum != whole || !graphs }' totals -
    done
}

@test "a replay equals the live report" {
    needs_sampling
    local events=(page-faults:u 'page-faults:u -F 2000' 'cpu-clock:u -F 5000') steps=('split 3' 'faults 50' 'recurse 9 3' 'threads 2 2' 'fork 2' 'name other')
    local reports=('' -g '--call-graph flat,0' '--call-graph graph,caller --sort object' '--sort thread,cpu' '--sort command,symbol --top 3'
        '--filter S' '--format folded' '--format json')
    RANDOM=${CPC_SEED:-1}
    for report in "${reports[@]}"; do
        local event=${events[RANDOM % 3]} work="${steps[RANDOM % 6]} ${steps[RANDOM % 6]} ${steps[RANDOM % 5]}"
        echo "cputop -c $event $report hotspots $work"
        # shellcheck disable=SC2086 # each is several words
        cputop -c $event $report --record run -o live hotspots $work && cputop $report --replay run -o again
        [[ $(wc -l <live) -gt 1 ]]
        diff live again
        rm live again
    done
}
