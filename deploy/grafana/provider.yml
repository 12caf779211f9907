apiVersion: 1
providers:
  - {name: bnn-broker, type: file, options: {path: /etc/grafana/dashboards}}
