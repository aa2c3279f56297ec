"""The clients of Kubernetes, Azure and Google Cloud. A module with a vendor in its name needs that extra."""
