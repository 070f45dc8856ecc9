apiVersion: 1
providers:
  - name: poolclient
    type: file
    options:
      path: /etc/grafana/dashboards
