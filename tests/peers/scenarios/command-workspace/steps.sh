= $TF workspace list
$TF workspace
$TF workspace new 'a/b'
$TF workspace new default
$TF apply -auto-approve
$TF workspace new -state=missing.tfstate -lock=false 'no good'
$TF workspace new -state=terraform.tfstate copy
= $TF output -raw here
= $TF workspace list
$TF workspace delete default
TF_WORKSPACE=copy $TF workspace select default
TF_WORKSPACE=copy $TF workspace new other
# a selected workspace that does not exist comes into being when it is used
= TF_WORKSPACE=fresh $TF workspace show
TF_WORKSPACE=fresh $TF state list
TF_WORKSPACE=fresh $TF apply -auto-approve
TF_WORKSPACE=early $TF init -input=false
= $TF workspace select -no-color default
= $TF workspace list
$TF workspace delete copy
$TF workspace delete -force copy
= $TF workspace delete -no-color early
= ls terraform.tfstate.d
