# Nested blocks and attributes of each nesting, write-only and sensitive attributes, and drift.
./engine.sh init
= ./engine.sh plan -no-color -out=p.plan | ./steady.sh plan
= ./engine.sh show -json p.plan | ./steady.sh json
= ./engine.sh apply -no-color p.plan | ./steady.sh progress
= ./engine.sh show -no-color
= ./engine.sh show -json | ./steady.sh json
jq '.value = "b" | .default = "c" | .tags = {used: "2", unused: "2"} | .list_block = []' remote/objects/drifts-1.json >edited && mv edited remote/objects/drifts-1.json && rm remote/objects/vanishes-1.json
= ./engine.sh plan -no-color -refresh-only | ./steady.sh plan
= ./engine.sh plan -no-color -var v=1 -out=p.plan | ./steady.sh plan
= ./engine.sh show -json p.plan | ./steady.sh json
= ./engine.sh plan -json -var v=1 | ./steady.sh messages
= ./engine.sh plan -no-color -destroy | ./steady.sh plan
