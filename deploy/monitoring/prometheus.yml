# For a Prometheus on Compose's network, overread_default. On Kubernetes, the gateway's pods carry annotations.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: overread
    static_configs:
      - targets: ["gateway:9464"]
