d = "flag"
e = "flag"
