machines = {
  trainer  = { os = "ubuntu24", ip = "192.0.2.11", gpus = [0x27, 0x3b] }
  notebook = { os = "rocky9", ip = "192.0.2.12", gpus = [0x86] }
  login    = { os = "rocky9", ip = "192.0.2.13" }
}
