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

  - name: A pool that fails at each try, but not a backup in waiting
    interval: 1m
    input_series:
      - series: poolclient_pool_state{instance="bad", pool="0", state="failed"}
        values: 1x9 0 1x9
      - series: poolclient_pool_state{instance="bad", pool="0", state="connecting"}
        values: 0x9 1 0x9
      - series: poolclient_pool_state{instance="good", pool="1", state="failed"}
        values: 0x20
      - series: poolclient_pool_state{instance="good", pool="1", state="standby"}
        values: 1x20
    alert_rule_test:
      - alertname: PoolclientPoolFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: { instance: bad, pool: 0, severity: warning }
            exp_annotations:
              summary: bad cannot use pool 0

  - name: One share in ten refused, but not one in a hundred, nor a single one
    interval: 1m
    input_series:
      - series: poolclient_shares_total{instance="bad", outcome="accepted"}
        values: 0+9x30
      - series: poolclient_shares_total{instance="bad", outcome="rejected"}
        values: 0+1x30
      - series: poolclient_shares_total{instance="good", outcome="accepted"}
        values: 0+99x30
      - series: poolclient_shares_total{instance="good", outcome="stale"}
        values: 0+1x30
      - series: poolclient_shares_total{instance="slow", outcome="stale"}
        values: 0x9 1x20
    alert_rule_test:
      - alertname: PoolclientSharesRefused
        eval_time: 30m
        exp_alerts:
          - exp_labels: { instance: bad, severity: warning }
            exp_annotations:
              summary: Over 5% of the shares of bad are refused

  - name: A quarantined device, but not its neighbour
    interval: 1m
    input_series:
      - series: poolclient_device_state{instance="bad", device="0", state="failed"}
        values: 0 1
      - series: poolclient_device_state{instance="bad", device="1", state="failed"}
        values: 0 0
    alert_rule_test:
      - alertname: PoolclientDeviceFailed
        eval_time: 1m
        exp_alerts:
          - exp_labels: { instance: bad, device: 0, severity: critical }
            exp_annotations:
              summary: Device 0 of bad is quarantined

  - name: A device that fits no pool, but not one that has moved on to the next pool
    interval: 1m
    input_series:
      - series: poolclient_device_state{instance="bad", device="0", state="unfit"}
        values: 1x10
      - series: poolclient_device_state{instance="good", device="0", state="unfit"}
        values: 0x8 1 0
    alert_rule_test:
      - alertname: PoolclientDeviceUnfit
        eval_time: 10m
        exp_alerts:
          - exp_labels: { instance: bad, device: 0, severity: warning }
            exp_annotations:
              summary: Device 0 of bad fits none of its pools

  - name: Three faults in an hour, but not two
    interval: 1m
    input_series:
      - series: poolclient_device_faults_total{instance="bad", device="0"}
        values: 0x19 1x19 2x9 3x10
      - series: poolclient_device_faults_total{instance="good", device="0"}
        values: 0x19 1x19 2x20
    alert_rule_test:
      - alertname: PoolclientDeviceRestarting
        eval_time: 1h
        exp_alerts:
          - exp_labels: { instance: bad, device: 0, severity: warning }
            exp_annotations:
              summary: Device 0 of bad keeps failing

  - name: A new wrong hash, but not old ones
    interval: 1m
    input_series:
      - series: poolclient_hardware_errors_total{instance="bad", device="0"}
        values: 0x5 1x4
      - series: poolclient_hardware_errors_total{instance="good", device="0"}
        values: 7x10
    alert_rule_test:
      - alertname: PoolclientHardwareErrors
        eval_time: 10m
        exp_alerts:
          - exp_labels: { instance: bad, device: 0, severity: warning }
            exp_annotations:
              summary: Device 0 of bad gives wrong hashes

  - name: Lasting heat, but not a peak
    interval: 1m
    input_series:
      - series: poolclient_device_temperature_celsius{instance="bad", device="0"}
        values: 90x10
      - series: poolclient_device_temperature_celsius{instance="good", device="0"}
        values: 70x8 90 90
    alert_rule_test:
      - alertname: PoolclientDeviceHot
        eval_time: 10m
        exp_alerts:
          - exp_labels: { instance: bad, device: 0, severity: warning }
            exp_annotations:
              summary: Device 0 of bad is at 90 °C

  - name: Settings left wrong, but not ones that were mended
    interval: 1m
    input_series:
      - series: poolclient_reload_failed{instance="bad"}
        values: 1x10
      - series: poolclient_reload_failed{instance="good"}
        values: 1x3 0x6
    alert_rule_test:
      - alertname: PoolclientReloadFailed
        eval_time: 10m
        exp_alerts:
          - exp_labels: { instance: bad, severity: warning }
            exp_annotations:
              summary: bad refused its new settings, and would not start with them

  - name: A broker that stays away, but not one that restarts
    interval: 1m
    input_series:
      - series: poolclient_mqtt_connected{instance="bad"}
        values: 0x15
      - series: poolclient_mqtt_connected{instance="good"}
        values: 1x13 0 0
    alert_rule_test:
      - alertname: PoolclientBrokerLost
        eval_time: 15m
        exp_alerts:
          - exp_labels: { instance: bad, severity: warning }
            exp_annotations:
              summary: bad cannot reach its MQTT broker
