dependency "cluster" {
  config_path = "../cluster"
}

inputs = {
  cluster = dependency.cluster.outputs.host
}
