# Add `--file deploy/compose.gpu.yaml` to give the trainer a GPU.
services:
  trainer:
    build: {target: trainer-cuda}
    command: [bioinfuse, worker, trainer]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]
