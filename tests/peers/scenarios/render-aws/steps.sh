# The AWS provider's old SDK against a prepared state: set blocks, empty strings, policies, secrets.
cp start.json terraform.tfstate && $TF init
= $TF show -no-color
= $TF show -json | ./steady.sh json
= $TF plan -no-color -refresh=false -out=p.plan | ./steady.sh plan
= $TF show -json p.plan | ./steady.sh json
