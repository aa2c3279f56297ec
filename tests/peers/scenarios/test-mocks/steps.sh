$TF init -input=false
$TF test -json > t.jsonl
= jq -sS '[.[] | (.test_run | select(.status) | {path, run, status}), (.test_summary // empty)]' t.jsonl
test -e note0.txt
