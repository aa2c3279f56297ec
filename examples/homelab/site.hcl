locals {
  name = "homelab"

  # AWS_ENDPOINT_URL names the server, and the usual AWS_* variables hold its keys.
  state_bucket = "homelab-state"

  proxmox = { node = "pve", template = "ubuntu-cloud", storage = "local-zfs", bridge = "vmbr0" }
  lan     = { prefix = 24, gateway = "192.0.2.1", nameserver = "192.0.2.1" }

  ssh_keys = [trimspace(file(pathexpand("~/.ssh/id_ed25519.pub")))]

  # Memory is in MiB, and disks in GiB. Ceph needs three nodes with a data disk.
  nodes = {
    control-1 = { vmid = 811, ip = "192.0.2.11", role = "controlplane", cores = 2, memory = 4096 }
    worker-1  = { vmid = 821, ip = "192.0.2.21", role = "worker", cores = 4, memory = 16384, data_disk = 200 }
    worker-2  = { vmid = 822, ip = "192.0.2.22", role = "worker", cores = 4, memory = 16384, data_disk = 200 }
    worker-3  = { vmid = 823, ip = "192.0.2.23", role = "worker", cores = 4, memory = 16384, data_disk = 200 }
  }

  # "existing-cluster" reads the kubeconfig, and "talos" writes it.
  cluster_module = "existing-cluster"
  kubeconfig     = get_env("HOMELAB_KUBECONFIG", "${get_terragrunt_dir()}/kubeconfig")

  # With true, and cluster_module = "talos", the VMs get blank disks and boot from this ISO. No template is needed.
  boot_from_iso = false
  iso = {
    url      = "https://factory.talos.dev/image/376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba/v1.11.2/nocloud-amd64.iso"
    filename = "talos-1.11.2-nocloud.iso"
    storage  = "local"
    checksum = null
  }

  # Keep these out of your DHCP server's range. Argo CD gets the first.
  load_balancer_range = { start = "192.0.2.200", stop = "192.0.2.220" }

  applications = { url = "https://git.example.com/homelab/apps.git", revision = "main", path = "apps" }
}
