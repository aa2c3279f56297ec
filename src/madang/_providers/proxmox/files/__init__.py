"""ISOs, cloud images, OS templates and cloud-init disks on a storage."""
