$TF init -input=false
$TF test -json > t.jsonl || true
= jq -sS '[.[] | .test_cleanup // empty]' t.jsonl
= jq -c '[.resources[] | select(.instances | length > 0) | .name]' errored_test.tfstate
