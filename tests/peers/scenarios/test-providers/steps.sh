$TF init -input=false
= grep ^provider .terraform.lock.hcl
$TF test -json > t.jsonl
= jq -sS '[.[] | (.test_run | select(.status) | {path, run, status}), (.test_summary // empty)]' t.jsonl
