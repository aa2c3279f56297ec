$TF init -input=false
= $TF console < entries.txt
$TF apply -auto-approve -var given=1
= $TF console -var given=2 < entries.txt
= printf '1\nvar.missing\n2\n' | $TF console
= echo '[type(1)]' | $TF console
= echo 'terraform_data.many.id' | $TF console
= mkdir empty && echo 'upper("a")' | $TF -chdir=empty console
