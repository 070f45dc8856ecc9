# Adds every Intel GPU to compose.yaml.
services:
  poolclient:
    build:
      target: intel
    devices: [/dev/dri]
    group_add: ["${RENDER_GID:?set it in .env}"]
