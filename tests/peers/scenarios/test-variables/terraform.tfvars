c = "root"
d = "root"
