# Adds every NVIDIA card to compose.yaml. The host needs NVIDIA's container toolkit.
services:
  poolclient:
    build:
      target: nvidia
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: all, capabilities: [gpu, compute, utility] }
