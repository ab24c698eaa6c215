apiVersion: v2
name: berth
description: The commit point for schedulers and pool allocators
version: 0.1.0
kubeVersion: ">=1.33.0-0"
