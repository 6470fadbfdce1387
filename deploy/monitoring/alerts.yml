# Every gateway reports the same record, so its figures are joined with max, never with sum.
groups:
  - name: overread
    rules:
      - alert: OverreadDown
        expr: absent(overread_info)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No gateway answers. Run `overread status` beside a worker.

      - alert: OverreadServiceDown
        expr: min by (name) (overread_service_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A gateway cannot reach {{ $labels.name }}. Run `overread status`.

      - alert: OverreadQueueStalled
        expr: max by (queue) (overread_queue_stalled) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No worker serves {{ $labels.queue }}. Read the log of its last one.

      - alert: OverreadErrors
        expr: |
          sum(rate(overread_requests_total{status=~"5..", route!="/readyz"}[5m]))
            / sum(rate(overread_requests_total{route!~"/readyz|/healthz|/metrics"}[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: More than one request in twenty fails. Read the gateway's log.

      - alert: OverreadClinicianWaits
        expr: max by (queue) (overread_jobs_oldest_wait_seconds{queue=~"(preprocess|features)-quick"}) > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Readings wait over a minute in {{ $labels.queue }}. Add workers.

      - alert: OverreadBacklog
        expr: max by (queue) (overread_jobs_oldest_wait_seconds) > 6 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A job has waited six hours in {{ $labels.queue }}. Add workers.

      - alert: OverreadJobsFailed
        expr: max by (queue) (overread_jobs_failed - min_over_time(overread_jobs_failed[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: Jobs of {{ $labels.queue }} failed in the last hour. `overread jobs` lists and retries them.

      - alert: OverreadDeliveriesWait
        expr: max by (destination) (overread_deliveries_oldest_wait_seconds) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Results have waited an hour for {{ $labels.destination }}.

      - alert: OverreadDeliveriesFailed
        expr: max by (destination) (overread_deliveries_failed - min_over_time(overread_deliveries_failed[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: Results for {{ $labels.destination }} were given up in the last hour.

      - alert: OverreadReadingsUnanswered
        expr: |
          sum by (model) (max by (model, state) (overread_recent_readings{state=~"unknown|rejected"}))
            / (sum by (model) (max by (model, state) (overread_recent_readings)) >= 20) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Most cases for {{ $labels.model }} are unknown or rejected. A device or a unit may have changed.
