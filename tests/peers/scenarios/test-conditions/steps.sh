$TF init -input=false
$TF test -json > t.jsonl
= jq -sS '[.[] | select(.type | startswith("test_")) | del(.["@timestamp"])]' t.jsonl
= $TF test -no-color -filter=tests/missing.tftest.hcl -filter=tests/expected.tftest.hcl
