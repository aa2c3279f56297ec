e = "tests"
f = "tests"
