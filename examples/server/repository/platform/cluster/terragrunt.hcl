# It needs no other unit, and takes no inputs.
