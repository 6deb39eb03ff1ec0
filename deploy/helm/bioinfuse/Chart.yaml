apiVersion: v2
name: bioinfuse
description: The bioinfuse gateway, a Deployment for each queue, Flower, Redis and MinIO.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
