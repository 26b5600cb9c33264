#!/usr/bin/env bats
# The HTML report, drawn by a real browser.

load ../lib/browser

# render PAGE: as browse, less the scripts.
render() {
    browse "$1"
    sed -i '/^<script>/,/^<\/script>/{/^<\/script>/!d}' dom
}

@test "an hour of 256 CPUs makes a small page with charts, gaps, a heat map and totals" {
    recording 256 3600 | cpustat --replay - --format html >hour.html
    [ "$(wc -c <hour.html)" -lt 3000000 ]
    render hour.html
    [ "$(grep -o 'class="card chart"' dom | wc -l)" -eq 3 ]
    [ "$(grep -o '<polyline' dom | wc -l)" -eq 6 ]
    grep -q '<rect class="m"' dom
    grep -q '<canvas width="[0-9]*" height="256"' dom
    grep -q 'partial: the CPU was offline' dom
}

@test "every tool's page draws" {
    for file in "$PROJECT"/tests/fixtures/recordings/*.jsonl; do
        cpustat --replay "$file" --format html >out.html
        render out.html
        grep -q '<polyline' dom
        grep -q '<h2>About this run' dom
    done
    cputrack --format html -o out.html --repeat 2 true
    render out.html
    grep -q '<pre># 2 runs' dom
}

@test "a set's chart is grey while another has its turn" {
    cputrack --format html -o out.html -T 0.02 -N 4 -c page-faults -c task-clock work sleep 300
    render out.html
    [ "$(grep -o '<rect class="m"' dom | wc -l)" -ge 2 ]
    grep -q 'grey: not counted' dom
    run ! grep -q NaN dom
}

@test "names and arguments stay text" {
    cputrack -f --format html -o out.html work threads 2 '{' name '<img src=x>' '}' name '</script><h1>x'
    render out.html
    grep -q '&lt;img src=x&gt;' dom
    run ! grep -q '<img' dom
    [ "$(grep -o '<h1' dom | wc -l)" -eq 1 ]
}
