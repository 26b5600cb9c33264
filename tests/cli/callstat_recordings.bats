#!/usr/bin/env bats
# callstat: what a released version recorded.

load common

@test "callstat's recording of schema 1 opens whole" {
    command -v callstat >/dev/null || skip 'callstat was not built'
    local file=$PROJECT/tests/fixtures/recordings/callstat/schema-1
    callstat --replay "$file.jsonl" | diff "$file.txt" -
    diff <(jq -cS . "$file.jsonl") <(callstat --replay "$file.jsonl" --format json | jq -cS .)
    callstat --info "$file.jsonl" | grep -q '^tool: *callstat$'
}
