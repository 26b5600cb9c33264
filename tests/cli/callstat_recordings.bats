#!/usr/bin/env bats
# callstat: what a released version recorded.

load ../lib/common

@test "callstat's recording of schema 1 opens whole" {
    needs_built callstat
    local file=$PROJECT/tests/fixtures/recordings/callstat/schema-1
    callstat --replay "$file.jsonl" | diff "$file.txt" -
    diff <(jq -cS . "$file.jsonl") <(callstat --replay "$file.jsonl" --format json | jq -cS .)
    callstat --info "$file.jsonl" | grep -q '^tool: *callstat$'
}
