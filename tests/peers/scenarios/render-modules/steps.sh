# Modules, the configuration and checks in JSON, and every reason that a plan gives for an action.
$TF init
= $TF plan -out=p.plan >/dev/null && $TF show -no-color p.plan | ./steady.sh plan
= $TF show -json p.plan | ./steady.sh json
= $TF apply -json p.plan | ./steady.sh messages
jq '(.resources[] | select(.name == "tainted").instances) |= [.[0] + {status: "tainted"}, .[0] + {deposed: "00000001"}]' terraform.tfstate >edited && mv edited terraform.tfstate
= $TF show -no-color | ./steady.sh text
= $TF show -json | ./steady.sh json
cp second/main.tf main.tf
$TF plan -replace=terraform_data.requested -out=p.plan
= $TF show -no-color p.plan | ./steady.sh plan
= $TF show -json p.plan | ./steady.sh json
= $TF plan -json -replace=terraform_data.requested | ./steady.sh messages
= $TF plan -refresh-only -out=r.plan >/dev/null && $TF show -no-color r.plan | ./steady.sh plan
= $TF show -json r.plan | ./steady.sh json
= $TF apply -no-color p.plan | ./steady.sh progress
