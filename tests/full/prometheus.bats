#!/usr/bin/env bats
# From counter to query result, through the real node_exporter and Prometheus on loopback.

load ../lib/common

is_listening() {
    port=$(ss -Hltnp | awk -v pid="pid=$1," 'index($0, pid) { sub(/.*:/, "", $4); print $4 }')
    [[ -n $port ]]
}

# serve COMMAND...: starts it, and sets port to the one that it listens on.
serve() {
    start "$@" --web.listen-address=127.0.0.1:0 >"$1.log" 2>&1
    eventually is_listening $!
}

query() {
    curl -sf --noproxy '*' "http://127.0.0.1:$port/api/v1/query" --data-urlencode "query=$1" >answer.json
}

@test "promtool accepts every tool's output" {
    needs_command promtool
    cpustat --format prometheus 0.05 2 | promtool check metrics
    busstat --format prometheus 0.05 2 | promtool check metrics
    trapstat --format prometheus 0.05 2 | promtool check metrics
    cputrack --format prometheus -o - -c task-clock,page-faults --metric 'myRate=page-faults/seconds' work name $'a"\\\n\xff' | promtool check metrics
    busstat --replay "$PROJECT/tests/fixtures/recordings/schema-1-busstat.jsonl" --format prometheus | tee bus.prom | promtool check metrics
    grep -q '^busstat_memory_bytes_total{socket="0",direction="read"} [1-9]' bus.prom
    grep -q '^busstat_energy_joules_total{socket="1",event="energy-pkg"} [1-9]' bus.prom
}

@test "a program's page faults come out of a Prometheus query, as do the manual's queries" {
    needs_root
    command -v prometheus-node-exporter prometheus >/dev/null || skip 'needs prometheus and its node exporter'
    mkdir text
    start cpustat --format prometheus --output text/cpustat.prom -c page-faults -c cpu-clock 0.05
    cputrack --format prometheus -o text/cputrack.prom -c page-faults work faults 50000
    serve prometheus-node-exporter --collector.disable-defaults --collector.textfile --collector.textfile.directory=text
    echo "{global: {scrape_interval: 500ms}, scrape_configs: [{job_name: node, static_configs: [{targets: ['127.0.0.1:$port']}]}]}" >config.yml
    serve prometheus --config.file=config.yml --storage.tsdb.path=data
    for _ in {1..60}; do
        query 'count_over_time(up[1m]) > 12' && jq -e '.data.result[0]' answer.json >/dev/null && break
        sleep 0.5
    done

    query 'node_textfile_scrape_error'
    holds answer.json 'first.data.result[0].value[1] == "0"'
    query 'cputrack_events_total{event="page-faults",program="work"}'
    holds answer.json 'first.data.result[0].value[1] | tonumber | between(50000; 50200)'
    query 'avg(rate(cpustat_clock_seconds_total[5s]))'
    holds answer.json 'first.data.result[0].value[1] | tonumber | between(0.9; 1.1)'
    awk '/^```$/ { inside = 0 } inside; /^```promql/ { inside = 1 }' "$PROJECT/docs/prometheus.md" >queries
    query "$(head -n1 queries)"
    holds answer.json 'first.data.result | length == 1'
    while read -r line; do query "$line"; done <queries
}
