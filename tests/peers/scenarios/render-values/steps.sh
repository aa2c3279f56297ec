# Every kind of untyped value, created, changed, shown and destroyed.
= $TF plan -no-color -out=p.plan | ./steady.sh plan
= $TF show -json p.plan | ./steady.sh json
= $TF apply -json p.plan | ./steady.sh messages
= $TF show -no-color | ./steady.sh text
= $TF show -json | ./steady.sh json
= $TF output -no-color | ./steady.sh text
= $TF plan -no-color | ./steady.sh plan
= $TF plan -no-color -var v=1 -out=p.plan | ./steady.sh plan
= $TF show -no-color -show-sensitive p.plan | ./steady.sh plan
= $TF show -json p.plan | ./steady.sh json
= $TF plan -json -var v=1 | ./steady.sh messages
= $TF apply -no-color p.plan | ./steady.sh progress
= $TF show -no-color -show-sensitive | ./steady.sh text
= $TF output -json | ./steady.sh json
= $TF plan -no-color -destroy -var v=1 -out=p.plan | ./steady.sh plan
= $TF show -json p.plan | ./steady.sh json
= $TF destroy -json -auto-approve -var v=1 | ./steady.sh messages
= $TF show -no-color
= $TF show -json
