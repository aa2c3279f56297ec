token = "t"
