# No rule fires on silence alone: surveys send nothing by day or in bad weather.
groups:
  - name: bnn-broker
    rules:
      - alert: BrokerDown
        expr: up{job="bnn-broker"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
          description: Alerts wait in Kafka for as long as it keeps them. The last log line has the cause.

      - alert: BrokerKafkaUnreachable
        expr: broker_kafka_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach the Kafka cluster {{ $labels.cluster }}."
          description: The workers wait, and go on by themselves when it is back.

      - alert: BrokerStalled
        expr: >-
          sum by (survey) (min_over_time(broker_lag{stage="ingest"}[5m])) > 100
          unless sum by (survey) (rate(broker_packets_total[5m])) > 0
          or
          sum by (survey) (min_over_time(broker_lag{stage="classify"}[5m])) > 100
          unless sum by (survey) (rate(broker_alerts_total{status!="private"}[5m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Alerts of {{ $labels.survey }} are waiting, and a stage is taking none."
          description: /ready names the cause.

      - alert: BrokerFallingBehind
        expr: >-
          sum by (survey, stage) (broker_lag) > 50000
          and sum by (survey, stage) (deriv(broker_lag[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.stage }} backlog of {{ $labels.survey }} keeps growing."
          description: Add workers or hosts to that stage.

      - alert: BrokerSlow
        expr: >-
          histogram_quantile(0.95, sum by (survey, le) (rate(broker_latency_seconds_bucket[5m]))) > 30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Over 5% of the alerts of {{ $labels.survey }} take more than 30 s."
          description: broker_step_seconds shows where the time goes.

      - alert: BrokerLostAlerts
        # A counter appears with its first loss, which `increase` alone would not notice.
        expr: >-
          increase(broker_expired_offsets_total[1h]) > 0
          or (broker_expired_offsets_total > 0 unless broker_expired_offsets_total offset 1h)
        labels: {severity: critical}
        annotations:
          summary: "Kafka deleted alerts of {{ $labels.survey }} before {{ $labels.stage }} read them."
          description: The log has their positions. Fetch them from the survey's archive and replay them.

      - alert: BrokerRejecting
        expr: >-
          sum by (survey) (rate(broker_alerts_total{status="rejected"}[10m]))
          / sum by (survey) (rate(broker_alerts_total[10m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of the packets of {{ $labels.survey }} cannot be read."
          description: The topic of rejected packets has each one's reason and position.

      - alert: BrokerWorkersRestarting
        expr: increase(broker_restarts_total[15m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.stage }} workers of {{ $labels.survey }} keep dying."
          description: Look at the log and at the memory limit.
