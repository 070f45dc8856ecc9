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

      # Each rule below fires when one kind of the daemon's own problems has lasted two minutes.
      # A problem's severity can change while it lasts, so that label is dropped.
      # `poolclient status` gives the cause and the cure.

      - alert: PoolclientNoPool
        expr: max without (severity) (poolclient_problem_age_seconds{kind="no_pool"}) >= 120
        labels: { severity: critical }
        annotations:
          summary: "No pool works for {{ $labels.instance }}"

      - alert: PoolclientPoolFailing
        expr: max without (severity) (poolclient_problem_age_seconds{kind="backup_pool"}) >= 120
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot use pool {{ $labels.pool }}, and mines at a backup"

      - alert: PoolclientSharesRefused
        expr: max without (severity) (poolclient_problem_age_seconds{kind="shares_rejected"}) >= 120
        labels: { severity: critical }
        annotations:
          summary: "Pool {{ $labels.pool }} of {{ $labels.instance }} rejects shares"

      - alert: PoolclientSharesIgnored
        expr: max without (severity) (poolclient_problem_age_seconds{kind="shares_ignored"}) >= 120
        labels: { severity: critical }
        annotations:
          summary: "Pool {{ $labels.pool }} of {{ $labels.instance }} answers no shares"

      - alert: PoolclientPoolRateLow
        expr: max without (severity) (poolclient_problem_age_seconds{kind="low_pool_rate"}) >= 120
        labels: { severity: warning }
        annotations:
          summary: "Pool {{ $labels.pool }} of {{ $labels.instance }} gets too few shares for the hashrate"

      - alert: PoolclientDeviceFailed
        expr: |
          max without (severity) (poolclient_problem_age_seconds{kind="device_failed", severity="error"}) >= 120
        labels: { severity: critical }
        annotations:
          summary: "Device {{ $labels.device }} of {{ $labels.instance }} is quarantined"

      - alert: PoolclientDeviceRestarting
        expr: |
          max without (severity) (poolclient_problem_age_seconds{kind="device_failed", severity="warning"}) >= 120
        labels: { severity: warning }
        annotations:
          summary: "Device {{ $labels.device }} of {{ $labels.instance }} keeps failing"

      - alert: PoolclientDeviceUnfit
        expr: max without (severity) (poolclient_problem_age_seconds{kind="device_unfit"}) >= 120
        labels: { severity: warning }
        annotations:
          summary: "Device {{ $labels.device }} of {{ $labels.instance }} cannot hold the algorithm of its pool"

      - alert: PoolclientDeviceIdle
        expr: max without (severity) (poolclient_problem_age_seconds{kind="device_idle"}) >= 120
        labels: { severity: warning }
        annotations:
          summary: "Device {{ $labels.device }} of {{ $labels.instance }} has no work"

      - alert: PoolclientDeviceHot
        expr: max without (severity) (poolclient_problem_age_seconds{kind="device_hot"}) >= 120
        labels: { severity: warning }
        annotations:
          summary: "Device {{ $labels.device }} of {{ $labels.instance }} is too hot"

      - alert: PoolclientHardwareErrors
        expr: max without (severity) (poolclient_problem_age_seconds{kind="hardware_errors"}) >= 120
        labels: { severity: warning }
        annotations:
          summary: "Device {{ $labels.device }} of {{ $labels.instance }} gives wrong hashes"

      - alert: PoolclientPauseForgotten
        expr: max without (severity) (poolclient_problem_age_seconds{kind="forgotten_pause"}) >= 120
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has been paused for long, with no end set"

      - alert: PoolclientReloadFailed
        expr: max without (severity) (poolclient_problem_age_seconds{kind="reload_failed"}) >= 120
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} refused its new settings, and would not start with them"

      - alert: PoolclientPowerFallback
        expr: max without (severity) (poolclient_problem_age_seconds{kind="power_fallback"}) >= 120
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has heard nothing from its power controller"

      - alert: PoolclientBrokerLost
        expr: max without (severity) (poolclient_problem_age_seconds{kind="broker_down"}) >= 120
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot reach its MQTT broker"
