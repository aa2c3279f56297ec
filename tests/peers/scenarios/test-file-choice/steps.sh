$TF init -input=false
= $TF test -no-color -verbose
= $TF test -json -verbose -var a=flag -filter=tests/twin.tofutest.hcl | jq -sS '[.[] | .test_abstract // .test_state.values.outputs // empty]'
= $TF test -no-color -filter=none.tftest.hcl | tail -1
