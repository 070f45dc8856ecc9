# poolclient on the CPU, with Prometheus and Grafana. Copy env.example to .env and fill it in:
#
#   docker compose up -d
#   docker compose -f compose.yaml -f compose.nvidia.yaml up -d --build    # or amd, or intel
#
# Ports are published on loopback alone, since Docker's rules bypass the host's firewall.
name: poolclient

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local # Unlike the default, it rotates.

services:
  poolclient:
    <<: *service
    build:
      context: ..
      dockerfile: docker/Dockerfile
      target: cpu
    environment:
      POOLCLIENT_ALGORITHM: ${ALGORITHM:?set it in .env}
      POOLCLIENT_SCHEDULE: ${SCHEDULE:-}
      TZ: ${TZ:-UTC}
      POOLCLIENT_POOLS__0__URL: ${POOL_URL:?set it in .env}
      POOLCLIENT_POOLS__0__USER: ${POOL_USER:?set it in .env}
      POOLCLIENT_POOLS__0__PASSWORD: ${POOL_PASSWORD:-}
      POOLCLIENT_HTTP__TOKEN: ${HTTP_TOKEN:-}
      POOLCLIENT_DEVICES__THREADS: ${THREADS:-}
    ports: ["127.0.0.1:4080:4080"]
    read_only: true
    tmpfs: [/tmp]
    stop_grace_period: 20s
    volumes:
      - cache:/cache
      - state:/state

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    <<: *service
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/poolclient.json
      # Grafana calls its makers unless it is told not to.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/poolclient.yml:ro
      - ./grafana/provider.yml:/etc/grafana/provisioning/dashboards/poolclient.yml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/poolclient.json:ro
      - grafana:/var/lib/grafana

volumes:
  cache:
  state:
  prometheus:
  grafana:
