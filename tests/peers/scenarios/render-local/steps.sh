# Real providers on the newer SDK: deferred reads with blocks and nested attributes, and replacements.
$TF init
= $TF plan -no-color -out=p.plan | ./steady.sh plan
= $TF show -json p.plan | ./steady.sh json
$TF apply p.plan
# Keys and dates differ from run to run.
= $TF plan -no-color -var v=1 | ./steady.sh plan | sed -E '/BEGIN CERT/,/END CERT/d; /validity_(start|end)/d; s/"[0-9]{20,}"/ID/'
= $TF show -no-color | ./steady.sh text | sed '/^# tls_/,/^}/d'
