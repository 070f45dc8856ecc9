# Adds every AMD card to compose.yaml.
services:
  poolclient:
    build:
      target: amd
      args:
        BASE: debian:13-slim
    devices: [/dev/kfd, /dev/dri]
    group_add: ["${RENDER_GID:?set it in .env}"]
