# The Prometheus of docker-compose.yml.
global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files:
  - rules.yml

scrape_configs:
  - job_name: bnn-broker
    static_configs:
      - targets: ["broker:8000"]
