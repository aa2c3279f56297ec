$TF init -input=false
= $TF state pull
$TF taint random_integer.n
$TF taint -allow-missing random_integer.n
$TF apply -auto-approve
= $TF state show -no-color 'terraform_data.secret[0]' | grep -v ' id '
= $TF state show -no-color -show-sensitive 'terraform_data.secret[0]' | grep -v ' id '
$TF state show terraform_data.secret
$TF untaint random_integer.n
$TF taint terraform_data.secret
$TF taint data.a.b
= $TF taint random_integer.n
= $TF state show -no-color random_integer.n
= $TF untaint -state-out=clean.tfstate -backup=- random_integer.n
= jq -c '[.resources[].instances[].status]' terraform.tfstate clean.tfstate
= $TF state pull | jq '.resources[0], .outputs'
# the same state is accepted, another with the same serial is not, and a later one is
$TF state pull | $TF state push -
$TF state pull | jq '.outputs = {}' > edited.json
$TF state push edited.json
$TF state push clean.tfstate
echo '{' | $TF state push -force -
= $TF state pull | jq -c '[.resources[].instances[].status]'
echo no | $TF state replace-provider hashicorp/random example.com/acme/random
= $TF state replace-provider -auto-approve acme/none acme/other
$TF state replace-provider -auto-approve hashicorp/random 'not a provider'
= jq -c '[.resources[].provider]' terraform.tfstate
echo yes | $TF state replace-provider hashicorp/random example.com/acme/random
= jq -c '[.resources[].provider]' terraform.tfstate
$TF force-unlock -force 1234
