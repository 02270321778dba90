# Example alert rules for the metrics of ksteady. alerting.md says what each series means.
groups:
  - name: ksteady
    rules:
      # While the data is stale, the series of the other cluster alerts are left out.
      - alert: KafkaNotSeen
        expr: ksteady_cluster_health{state=~"stale|unsure"} == 1 or up{job="ksteady"} == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: Nothing vouches for the cluster, so no other alert can be relied on.
      - alert: KafkaPartitionsUnavailable
        expr: ksteady_partitions_offline > 0 or ksteady_partitions_under_min_isr > 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $value }} partitions cannot take writes with acks=all."
      - alert: KafkaMinimumISRNotKnown
        expr: ksteady_partitions_under_replicated > 0 unless ksteady_partitions_under_min_isr
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $value }} partitions lack a replica, and may be refusing writes."
      - alert: KafkaBrokerNotUp
        expr: ksteady_broker_state{state="up"} == 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "Broker {{ $labels.broker }} is down, or has not caught up."
      - alert: KafkaGroupBehind
        expr: ksteady_group_lag_seconds > 300 or ksteady_group_lag_known == 0 or (ksteady_group_lag_records > 0 unless ksteady_group_lag_seconds)
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Group {{ $labels.group }} is over five minutes behind, or its lag is not known."
      - alert: KafkaGroupBlocked
        expr: ksteady_group_status{status="blocked"} == 1
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Group {{ $labels.group }} waits behind an open transaction, which ksteady lag names."
      # The count also catches a loop that is too slow for the status. A short deployment fires neither.
      - alert: KafkaGroupRebalancing
        expr: sum without (status) (ksteady_group_status{status="rebalancing"}) == 1 or increase(ksteady_group_rebalances_total[10m]) >= 3
        for: 15m
        labels: {severity: page}
        annotations:
          summary: "Group {{ $labels.group }} keeps rebalancing."
      # Where a topic keeps its records for under two hours, half of their time must have passed.
      - alert: KafkaUnreadRecordsExpiring
        expr: ksteady_group_expires_in_seconds < 3600 unless ksteady_group_expires_in_seconds > ksteady_group_lag_seconds
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "Within an hour, retention can take records that group {{ $labels.group }} has not read."
      - alert: KafkaDiskFilling
        expr: ksteady_broker_disk_free_bytes / ksteady_broker_disk_size_bytes < 0.1 or predict_linear(ksteady_broker_disk_free_bytes[1h], 4 * 3600) < 0
        for: 15m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.path }} on broker {{ $labels.broker }} is over 90% full, or will be full within four hours."
      - alert: KafkaLostAWrite
        expr: increase(ksteady_probe_lost_total[1h]) > 0
        labels: {severity: page}
        annotations:
          summary: A canary was acknowledged, and then never read.
      - alert: KsteadyRecordsNotDelivered
        expr: increase(ksteady_records_total{outcome=~"failed|unknown"}[15m]) > 0
        labels: {severity: ticket}
        annotations:
          summary: Records have gone to the failed file.
      - alert: KsteadyStalled
        expr: rate(ksteady_stalled_seconds_total[5m]) > 0.5
        labels: {severity: ticket}
        annotations:
          summary: A producer, consumer or copy has been held up for most of five minutes.
