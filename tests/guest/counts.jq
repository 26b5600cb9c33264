# Words for judging rows against the rates of the emulated PMUs, in counts per second.

def rows($type): map(select(.type == $type));
def every(condition): length > 0 and all(.[]; condition);
def sum($key): map(.counts[$key]) | add;
def between($low; $high): type == "number" and . >= $low and . <= $high;
def near($wanted; $slack): between($wanted - $slack; $wanted + $slack);

def is_exact($key): (.counts[$key] | type == "number") and .estimated[$key] == null;
def missing($key; $why): .counts[$key] == null and (.missing[$key] // "" | test($why));
def figure($name; $wanted): .metrics[$name] | near($wanted; $wanted / 1000);

# A CPU's or device's seconds are the enabled time of its first group, so only rounding is left.
def exact($key; $rate): ($rate * .seconds) as $n | is_exact($key) and (.counts[$key] | near($n; 4));

# Raw event 0xff counts its group's running nanoseconds. Each task in a sum is rounded by itself.
def timed($key; $rate):
    ($rate * .counts["0xff"] / 1e9) as $n | is_exact($key) and (.counts[$key] | near($n; 16));

# Other groups are read a moment later, and a busy host stretches that moment.
def about($key; $rate): ($rate * .seconds) as $n | .counts[$key] | near($n; $n / 4);

def scaled($key; $rate):
    .counts[$key] as $n | about($key; $rate) and
    (.estimated[$key] | . != null and .coverage < 1 and (.raw / .coverage | near($n; $n / 1000)));

# For a line of `count SPEC events N`: each of those values is all that the program had caused.
def as_caused(values): .caused as $caused | all(values; .quality == "exact" and .count == $caused);

def agrees($one; $other): $one | near($other; $other / 1000);

# PERF_METRICS gives shares in 255ths.
def is_split($percents):
    [[.metrics | .retiring_pct, .bad_spec_pct, .frontend_pct, .backend_pct], $percents] | transpose |
    every(.[1] as $wanted | .[0] | near($wanted; 0.4));

# For the lines of `perf stat --json-output --no-scale`: the events whose names match, added up.
def perf_lines($name):
    map(select((.event | test($name)) and .["event-runtime"] > 0) |
        .count = (.["counter-value"] | tonumber) * if .unit == "MiB" then 1048576 / 64 else 1 end);
def perf_count($name): perf_lines($name) | map(.count) | add;
def perf_rate($name): perf_lines($name) | map(1e9 * .count / .["event-runtime"]) | add;
