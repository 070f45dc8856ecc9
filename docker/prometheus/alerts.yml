# Sample rules. alerts.test.yml shows each one firing, and what it lets pass.
groups:
  - name: poolclient
    rules:
      - alert: PoolclientDown
        expr: up{job="poolclient"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer"

      - alert: PoolclientNotMining
        expr: sum without (state) (poolclient_state{state=~"mining|paused"}) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} is neither mining nor paused"

      - alert: PoolclientPoolFailing
        # A pool that is being retried moves between these two states.
        expr: sum without (state) (poolclient_pool_state{state=~"failed|connecting"}) == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot use pool {{ $labels.pool }}"

      - alert: PoolclientSharesRefused
        # At least five shares must be refused, since one among a few can be chance.
        expr: |
          sum without (outcome) (increase(poolclient_shares_total{outcome=~"rejected|stale"}[30m])) >= 5
            > 0.05 * sum without (outcome) (increase(poolclient_shares_total[30m]))
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Over 5% of the shares of {{ $labels.instance }} are refused"

      - alert: PoolclientDeviceFailed
        expr: sum without (state) (poolclient_device_state{state="failed"}) == 1
        labels: { severity: critical }
        annotations:
          summary: "Device {{ $labels.device }} of {{ $labels.instance }} is quarantined"

      - alert: PoolclientDeviceUnfit
        expr: sum without (state) (poolclient_device_state{state="unfit"}) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Device {{ $labels.device }} of {{ $labels.instance }} fits none of its pools"

      - alert: PoolclientDeviceRestarting
        expr: increase(poolclient_device_faults_total[1h]) > 2.5
        labels: { severity: warning }
        annotations:
          summary: "Device {{ $labels.device }} of {{ $labels.instance }} keeps failing"

      - alert: PoolclientHardwareErrors
        expr: increase(poolclient_hardware_errors_total[1h]) > 0
        labels: { severity: warning }
        annotations:
          summary: "Device {{ $labels.device }} of {{ $labels.instance }} gives wrong hashes"

      - alert: PoolclientDeviceHot
        expr: poolclient_device_temperature_celsius > 85
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Device {{ $labels.device }} of {{ $labels.instance }} is at {{ $value }} °C"

      - alert: PoolclientReloadFailed
        expr: poolclient_reload_failed == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} refused its new settings, and would not start with them"

      - alert: PoolclientBrokerLost
        expr: poolclient_mqtt_connected == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot reach its MQTT broker"
