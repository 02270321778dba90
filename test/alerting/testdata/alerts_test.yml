rule_files: [../../../docs/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'ksteady_cluster_health{state="stale"}', values: '0 1 0 1 1 1'}
    alert_rule_test:
      - {alertname: KafkaNotSeen, eval_time: 3m, exp_alerts: []}
      - alertname: KafkaNotSeen
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: page, state: stale}
            exp_annotations: {summary: "Nothing vouches for the cluster, so no other alert can be relied on."}
  - interval: 1m
    input_series:
      - {series: 'ksteady_partitions_offline', values: '0 0 0 0'}
      - {series: 'ksteady_partitions_under_min_isr', values: '0 4 4 4'}
    alert_rule_test:
      - {alertname: KafkaPartitionsUnavailable, eval_time: 1m, exp_alerts: []}
      - alertname: KafkaPartitionsUnavailable
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: "4 partitions cannot take writes with acks=all."}
  - interval: 1m
    input_series:
      - {series: 'ksteady_broker_state{broker="2",state="up"}', values: '1 0x20'}
    alert_rule_test:
      - {alertname: KafkaBrokerNotUp, eval_time: 10m, exp_alerts: []}
      - alertname: KafkaBrokerNotUp
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: ticket, broker: "2", state: up}
            exp_annotations: {summary: "Broker 2 is down, or has not caught up."}
  - interval: 1m
    input_series:
      - {series: 'ksteady_group_lag_known{group="billing"}', values: '1 0x10'}
    alert_rule_test:
      - {alertname: KafkaGroupBehind, eval_time: 3m, exp_alerts: []}
      - alertname: KafkaGroupBehind
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: page, group: billing}
            exp_annotations: {summary: "Group billing is over five minutes behind, or its lag is not known."}
  - interval: 1m
    input_series:
      - {series: 'ksteady_probe_lost_total', values: '0 0 0 1 1'}
    alert_rule_test:
      - {alertname: KafkaLostAWrite, eval_time: 2m, exp_alerts: []}
      - alertname: KafkaLostAWrite
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: "A canary was acknowledged, and then never read."}
  - interval: 1m
    input_series:
      - {series: 'ksteady_records_total{outcome="failed"}', values: '0 0 0 2 2'}
      - {series: 'ksteady_records_total{outcome="delivered"}', values: '0+9x4'}
    alert_rule_test:
      - {alertname: KsteadyRecordsNotDelivered, eval_time: 2m, exp_alerts: []}
      - alertname: KsteadyRecordsNotDelivered
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: ticket, outcome: failed}
            exp_annotations: {summary: "Records have gone to the failed file."}
  - interval: 1m
    input_series:
      - {series: 'ksteady_stalled_seconds_total', values: '0x5 60+60x6'}
    alert_rule_test:
      - {alertname: KsteadyStalled, eval_time: 6m, exp_alerts: []}
      - alertname: KsteadyStalled
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations: {summary: "A producer, consumer or copy has been held up for most of five minutes."}
  - interval: 1m
    input_series:
      - {series: 'ksteady_partitions_under_replicated', values: '3x20'}
      - {series: 'ksteady_partitions_under_min_isr', values: '0x6 stale'}
      - {series: 'ksteady_group_lag_records{group="billing"}', values: '9x20'}
      - {series: 'ksteady_group_lag_seconds{group="billing"}', values: '1x6 stale'}
    alert_rule_test:
      - {alertname: KafkaMinimumISRNotKnown, eval_time: 6m, exp_alerts: []}
      - {alertname: KafkaGroupBehind, eval_time: 6m, exp_alerts: []}
      - alertname: KafkaMinimumISRNotKnown
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: "3 partitions lack a replica, and may be refusing writes."}
      - alertname: KafkaGroupBehind
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: page, group: billing}
            exp_annotations: {summary: "Group billing is over five minutes behind, or its lag is not known."}
  - interval: 1m
    input_series:
      - {series: 'ksteady_group_status{group="billing",status="blocked"}', values: '1 1 0 1x10'}
    alert_rule_test:
      - {alertname: KafkaGroupBlocked, eval_time: 6m, exp_alerts: []}
      - alertname: KafkaGroupBlocked
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: page, group: billing, status: blocked}
            exp_annotations: {summary: "Group billing waits behind an open transaction, which ksteady lag names."}
  - interval: 1m
    input_series:
      - {series: 'ksteady_group_rebalances_total{group="deployed"}', values: '0 10 20x30'}
      - {series: 'ksteady_group_status{group="deployed",status="rebalancing"}', values: '0 1 1 0x30'}
      - {series: 'ksteady_group_rebalances_total{group="slow"}', values: '0+0.4x32'}
      - {series: 'ksteady_group_rebalances_total{group="endless"}', values: '1x32'}
      - {series: 'ksteady_group_status{group="endless",status="rebalancing"}', values: '1x32'}
    alert_rule_test:
      - {alertname: KafkaGroupRebalancing, eval_time: 14m, exp_alerts: []}
      - alertname: KafkaGroupRebalancing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: page, group: slow}
            exp_annotations: {summary: "Group slow keeps rebalancing."}
          - exp_labels: {severity: page, group: endless}
            exp_annotations: {summary: "Group endless keeps rebalancing."}
  - interval: 1m
    input_series:
      - {series: 'ksteady_group_expires_in_seconds{group="billing"}', values: '3700-60x5'}
      - {series: 'ksteady_group_lag_seconds{group="billing"}', values: '82700+60x5'}
      - {series: 'ksteady_group_expires_in_seconds{group="prompt"}', values: '599x5'}
      - {series: 'ksteady_group_lag_seconds{group="prompt"}', values: '1x5'}
    alert_rule_test:
      - {alertname: KafkaUnreadRecordsExpiring, eval_time: 2m, exp_alerts: []}
      - alertname: KafkaUnreadRecordsExpiring
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: page, group: billing}
            exp_annotations: {summary: "Within an hour, retention can take records that group billing has not read."}
  - interval: 1m
    input_series:
      - {series: 'ksteady_broker_disk_free_bytes{broker="1",path="/data"}', values: '500-5x20'}
      - {series: 'ksteady_broker_disk_size_bytes{broker="1",path="/data"}', values: '1000x20'}
      - {series: 'ksteady_broker_disk_free_bytes{broker="2",path="/data"}', values: '500-1x20'}
      - {series: 'ksteady_broker_disk_size_bytes{broker="2",path="/data"}', values: '1000x20'}
      - {series: 'ksteady_broker_disk_free_bytes{broker="3",path="/data"}', values: '50x20'}
      - {series: 'ksteady_broker_disk_size_bytes{broker="3",path="/data"}', values: '1000x20'}
    alert_rule_test:
      - {alertname: KafkaDiskFilling, eval_time: 10m, exp_alerts: []}
      - alertname: KafkaDiskFilling
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: page, broker: "1", path: /data}
            exp_annotations: {summary: "/data on broker 1 is over 90% full, or will be full within four hours."}
          - exp_labels: {severity: page, broker: "3", path: /data}
            exp_annotations: {summary: "/data on broker 3 is over 90% full, or will be full within four hours."}
