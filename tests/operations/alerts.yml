# For `promtool test rules`. Each alert fires on its fault, once for all gateways, and not on what looks like it.
rule_files: [../../deploy/monitoring/alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'overread_info{instance="a"}', values: 1x10 stale}
      - {series: 'overread_info{instance="b"}', values: 1x5 stale}
    alert_rule_test:
      - {eval_time: 10m, alertname: OverreadDown}
      - eval_time: 14m
        alertname: OverreadDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No gateway answers. Run `overread status` beside a worker.}

  - interval: 1m
    input_series:
      - {series: 'overread_service_up{name="redis", instance="a"}', values: 1 0 1 0x5}
      - {series: 'overread_service_up{name="redis", instance="b"}', values: 1x8}
      - {series: 'overread_queue_stalled{queue="train-slow", instance="a"}', values: 0 0 0 1x5}
      - {series: 'overread_queue_stalled{queue="train-slow", instance="b"}', values: 0 0 0 1x5}
      - {series: 'overread_workers{queue="train-slow"}', values: 0x8}
    alert_rule_test:
      - {eval_time: 2m, alertname: OverreadServiceDown}
      - {eval_time: 2m, alertname: OverreadQueueStalled}
      - eval_time: 6m
        alertname: OverreadServiceDown
        exp_alerts:
          - exp_labels: {severity: critical, name: redis}
            exp_annotations: {summary: A gateway cannot reach redis. Run `overread status`.}
      - eval_time: 6m
        alertname: OverreadQueueStalled
        exp_alerts:
          - exp_labels: {severity: critical, queue: train-slow}
            exp_annotations: {summary: No worker serves train-slow. Read the log of its last one.}

  - interval: 1m
    input_series:
      - {series: 'overread_requests_total{route="/v1/readings", status="200"}', values: 0+50x30}
      - {series: 'overread_requests_total{route="/v1/readings", status="500"}', values: 0+1x15 25+10x15}
      - {series: 'overread_requests_total{route="/readyz", status="503"}', values: 0+60x30}
    alert_rule_test:
      - {eval_time: 15m, alertname: OverreadErrors}
      - eval_time: 28m
        alertname: OverreadErrors
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: More than one request in twenty fails. Read the gateway's log.}

  - interval: 1m
    input_series:
      - {series: 'overread_jobs_oldest_wait_seconds{queue="features-quick"}', values: 0+60x30}
      - {series: 'overread_jobs_oldest_wait_seconds{queue="features-slow"}', values: 21500+60x30}
      - {series: 'overread_deliveries_oldest_wait_seconds{destination="emr"}', values: 3000+60x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: OverreadBacklog}
      - {eval_time: 10m, alertname: OverreadDeliveriesWait}
      - eval_time: 10m
        alertname: OverreadClinicianWaits
        exp_alerts:
          - exp_labels: {severity: warning, queue: features-quick}
            exp_annotations: {summary: Readings wait over a minute in features-quick. Add workers.}
      - eval_time: 20m
        alertname: OverreadBacklog
        exp_alerts:
          - exp_labels: {severity: warning, queue: features-slow}
            exp_annotations: {summary: A job has waited six hours in features-slow. Add workers.}
      - eval_time: 20m
        alertname: OverreadDeliveriesWait
        exp_alerts:
          - exp_labels: {severity: warning, destination: emr}
            exp_annotations: {summary: Results have waited an hour for emr.}

  - interval: 1m
    input_series:  # old failures, then some are retried, then there is a new one
      - {series: 'overread_jobs_failed{queue="features-slow"}', values: 5x5 2x5 3x80}
      - {series: 'overread_deliveries_failed{destination="emr"}', values: 5x5 2x5 3x80}
    alert_rule_test:
      - {eval_time: 10m, alertname: OverreadJobsFailed}
      - {eval_time: 80m, alertname: OverreadJobsFailed}
      - {eval_time: 10m, alertname: OverreadDeliveriesFailed}
      - eval_time: 15m
        alertname: OverreadJobsFailed
        exp_alerts:
          - exp_labels: {severity: warning, queue: features-slow}
            exp_annotations:
              summary: Jobs of features-slow failed in the last hour. `overread jobs` lists and retries them.
      - eval_time: 15m
        alertname: OverreadDeliveriesFailed
        exp_alerts:
          - exp_labels: {severity: warning, destination: emr}
            exp_annotations: {summary: Results for emr were given up in the last hour.}

  - interval: 1m
    input_series:  # two gateways must not make twelve readings count as twenty-four
      - {series: 'overread_recent_readings{model="rare", state="unknown", instance="a"}', values: 12x20}
      - {series: 'overread_recent_readings{model="rare", state="unknown", instance="b"}', values: 12x20}
      - {series: 'overread_recent_readings{model="labs", state="unknown"}', values: 20x20}
      - {series: 'overread_recent_readings{model="labs", state="rejected"}', values: 20x20}
      - {series: 'overread_recent_readings{model="labs", state="answered"}', values: 30x20}
    alert_rule_test:
      - eval_time: 18m
        alertname: OverreadReadingsUnanswered
        exp_alerts:
          - exp_labels: {severity: warning, model: labs}
            exp_annotations:
              summary: Most cases for labs are unknown or rejected. A device or a unit may have changed.
