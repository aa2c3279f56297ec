# reference: terraform
$TF init -input=false
TF_VAR_b=env TF_VAR_c=env $TF test -json -test-directory=checks -var-file=extra.tfvars > t.jsonl
= jq -sS '[.[] | (.test_run | select(.status) | {path, run, status}), (.test_summary // empty)]' t.jsonl
