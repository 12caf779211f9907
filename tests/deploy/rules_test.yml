# For promtool: each rule fires in its own trouble, and none on a quiet day or a busy night.
rule_files: [../../deploy/prometheus/rules.yml]

tests:
  - name: a quiet day, and a busy night whose backlog shrinks
    interval: 1m
    input_series:
      - {series: 'up{job="bnn-broker"}', values: 1x40}
      - {series: 'broker_kafka_up{cluster="ours"}', values: 1x40}
      - {series: 'broker_lag{survey="ztf",stage="ingest"}', values: 0x40}
      - {series: 'broker_packets_total{survey="ztf"}', values: 900x40}
      - {series: 'broker_lag{survey="rubin",stage="classify"}', values: 900000-10000x40}
      - {series: 'broker_alerts_total{survey="rubin",status="classified"}', values: 0+10000x40}
      - {series: 'broker_alerts_total{survey="rubin",status="rejected"}', values: 0+10x40}
      - {series: 'broker_restarts_total{survey="ztf",stage="ingest"}', values: 0x30 1x10}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 40m, exp_samples: []}

  - name: every kind of trouble
    interval: 1m
    input_series:
      - {series: 'up{job="bnn-broker"}', values: 0x40}
      - {series: 'broker_kafka_up{cluster="ztf"}', values: 0x40}
      - {series: 'broker_lag{survey="ztf",stage="classify"}', values: 500x40}
      - {series: 'broker_alerts_total{survey="ztf",status="private"}', values: 0+5x40}
      - {series: 'broker_lag{survey="rubin",stage="ingest"}', values: 60000+1000x40}
      - {series: 'broker_packets_total{survey="rubin"}', values: 0+100x40}
      - {series: 'broker_alerts_total{survey="rubin",status="classified"}', values: 0+90x40}
      - {series: 'broker_alerts_total{survey="rubin",status="rejected"}', values: 0+10x40}
      - {series: 'broker_latency_seconds_bucket{survey="rubin",le="30"}', values: 0+50x40}
      - {series: 'broker_latency_seconds_bucket{survey="rubin",le="60"}', values: 0+100x40}
      - {series: 'broker_latency_seconds_bucket{survey="rubin",le="+Inf"}', values: 0+100x40}
      - {series: 'broker_expired_offsets_total{survey="ztf",stage="ingest"}', values: _x30 7x10}
      - {series: 'broker_restarts_total{survey="ztf",stage="ingest"}', values: 0+1x40}
    promql_expr_test:
      - expr: count by (alertname, survey) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="BrokerDown"}', value: 1}
          - {labels: '{alertname="BrokerKafkaUnreachable"}', value: 1}
          - {labels: '{alertname="BrokerStalled",survey="ztf"}', value: 1}
          - {labels: '{alertname="BrokerFallingBehind",survey="rubin"}', value: 1}
          - {labels: '{alertname="BrokerSlow",survey="rubin"}', value: 1}
          - {labels: '{alertname="BrokerLostAlerts",survey="ztf"}', value: 1}
          - {labels: '{alertname="BrokerRejecting",survey="rubin"}', value: 1}
          - {labels: '{alertname="BrokerWorkersRestarting",survey="ztf"}', value: 1}
