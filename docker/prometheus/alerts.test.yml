# promtool test rules alerts.test.yml
#
# Samples are a minute apart: "1x9" is ten ones, and "0+9x30" climbs by nine.
rule_files: [alerts.yml]

tests:
  - name: A daemon that does not answer, but not one that restarts
    interval: 1m
    input_series:
      - series: up{job="poolclient", instance="bad"}
        values: 0x5
      - series: up{job="poolclient", instance="good"}
        values: 1 1 1 1 0 0
    alert_rule_test:
      - alertname: PoolclientDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: { instance: bad, job: poolclient, severity: critical }
            exp_annotations:
              summary: bad does not answer

  - name: A daemon with no work, but not a paused one
    interval: 1m
    input_series:
      - series: poolclient_state{instance="bad", state="mining"}
        values: 0x10
      - series: poolclient_state{instance="bad", state="connecting"}
        values: 1x10
      - series: poolclient_state{instance="good", state="mining"}
        values: 0x10
      - series: poolclient_state{instance="good", state="paused"}
        values: 1x10
    alert_rule_test:
      - alertname: PoolclientNotMining
        eval_time: 10m
        exp_alerts:
          - exp_labels: { instance: bad, severity: critical }
            exp_annotations:
              summary: bad is neither mining nor paused

  - name: Each kind of problem once it has lasted, but not one that is new or has ended
    interval: 1m
    input_series:
      - series: poolclient_problem_age_seconds{instance="bad", kind="no_pool", severity="error"}
        values: 0+60x5
      - series: poolclient_problem_age_seconds{instance="bad", kind="backup_pool", severity="warning", pool="0"}
        values: 0+60x5
      - series: poolclient_problem_age_seconds{instance="bad", kind="shares_rejected", severity="error", pool="0"}
        values: 0+60x5
      - series: poolclient_problem_age_seconds{instance="bad", kind="shares_ignored", severity="error", pool="0"}
        values: 0+60x5
      - series: poolclient_problem_age_seconds{instance="bad", kind="low_pool_rate", severity="warning", pool="0"}
        values: 0+60x5
      - series: poolclient_problem_age_seconds{instance="bad", kind="device_failed", severity="error", device="1"}
        values: 0+60x5
      - series: poolclient_problem_age_seconds{instance="bad", kind="device_failed", severity="warning", device="2"}
        values: 0+60x5
      - series: poolclient_problem_age_seconds{instance="bad", kind="device_unfit", severity="warning", device="1"}
        values: 0+60x5
      - series: poolclient_problem_age_seconds{instance="bad", kind="device_idle", severity="warning", device="1"}
        values: 0+60x5
      - series: poolclient_problem_age_seconds{instance="bad", kind="device_hot", severity="warning", device="1"}
        values: 0+60x5
      - series: poolclient_problem_age_seconds{instance="bad", kind="hardware_errors", severity="warning", device="1"}
        values: 0+60x5
      - series: poolclient_problem_age_seconds{instance="bad", kind="forgotten_pause", severity="warning"}
        values: 0+60x5
      - series: poolclient_problem_age_seconds{instance="bad", kind="reload_failed", severity="warning"}
        values: 0+60x5
      - series: poolclient_problem_age_seconds{instance="bad", kind="power_fallback", severity="warning"}
        values: 0+60x5
      - series: poolclient_problem_age_seconds{instance="bad", kind="broker_down", severity="warning"}
        values: 0+60x5
      - series: poolclient_problem_age_seconds{instance="new", kind="no_pool", severity="error"}
        values: _ _ _ _ 10 70
      - series: poolclient_problem_age_seconds{instance="ended", kind="no_pool", severity="error"}
        values: 0+60x3 stale
    alert_rule_test:
      - alertname: PoolclientNoPool
        eval_time: 5m
        exp_alerts:
          - exp_labels: { instance: bad, kind: no_pool, severity: critical }
            exp_annotations:
              summary: No pool works for bad
      - alertname: PoolclientPoolFailing
        eval_time: 5m
        exp_alerts:
          - exp_labels: { instance: bad, kind: backup_pool, pool: 0, severity: warning }
            exp_annotations:
              summary: bad cannot use pool 0, and mines at a backup
      - alertname: PoolclientSharesRefused
        eval_time: 5m
        exp_alerts:
          - exp_labels: { instance: bad, kind: shares_rejected, pool: 0, severity: critical }
            exp_annotations:
              summary: Pool 0 of bad rejects shares
      - alertname: PoolclientSharesIgnored
        eval_time: 5m
        exp_alerts:
          - exp_labels: { instance: bad, kind: shares_ignored, pool: 0, severity: critical }
            exp_annotations:
              summary: Pool 0 of bad answers no shares
      - alertname: PoolclientPoolRateLow
        eval_time: 5m
        exp_alerts:
          - exp_labels: { instance: bad, kind: low_pool_rate, pool: 0, severity: warning }
            exp_annotations:
              summary: Pool 0 of bad gets too few shares for the hashrate
      - alertname: PoolclientDeviceFailed
        eval_time: 5m
        exp_alerts:
          - exp_labels: { instance: bad, kind: device_failed, device: 1, severity: critical }
            exp_annotations:
              summary: Device 1 of bad is quarantined
      - alertname: PoolclientDeviceRestarting
        eval_time: 5m
        exp_alerts:
          - exp_labels: { instance: bad, kind: device_failed, device: 2, severity: warning }
            exp_annotations:
              summary: Device 2 of bad keeps failing
      - alertname: PoolclientDeviceUnfit
        eval_time: 5m
        exp_alerts:
          - exp_labels: { instance: bad, kind: device_unfit, device: 1, severity: warning }
            exp_annotations:
              summary: Device 1 of bad cannot hold the algorithm of its pool
      - alertname: PoolclientDeviceIdle
        eval_time: 5m
        exp_alerts:
          - exp_labels: { instance: bad, kind: device_idle, device: 1, severity: warning }
            exp_annotations:
              summary: Device 1 of bad has no work
      - alertname: PoolclientDeviceHot
        eval_time: 5m
        exp_alerts:
          - exp_labels: { instance: bad, kind: device_hot, device: 1, severity: warning }
            exp_annotations:
              summary: Device 1 of bad is too hot
      - alertname: PoolclientHardwareErrors
        eval_time: 5m
        exp_alerts:
          - exp_labels: { instance: bad, kind: hardware_errors, device: 1, severity: warning }
            exp_annotations:
              summary: Device 1 of bad gives wrong hashes
      - alertname: PoolclientPauseForgotten
        eval_time: 5m
        exp_alerts:
          - exp_labels: { instance: bad, kind: forgotten_pause, severity: warning }
            exp_annotations:
              summary: bad has been paused for long, with no end set
      - alertname: PoolclientReloadFailed
        eval_time: 5m
        exp_alerts:
          - exp_labels: { instance: bad, kind: reload_failed, severity: warning }
            exp_annotations:
              summary: bad refused its new settings, and would not start with them
      - alertname: PoolclientPowerFallback
        eval_time: 5m
        exp_alerts:
          - exp_labels: { instance: bad, kind: power_fallback, severity: warning }
            exp_annotations:
              summary: bad has heard nothing from its power controller
      - alertname: PoolclientBrokerLost
        eval_time: 5m
        exp_alerts:
          - exp_labels: { instance: bad, kind: broker_down, severity: warning }
            exp_annotations:
              summary: bad cannot reach its MQTT broker
