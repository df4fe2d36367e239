global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files: [alerts.yml]

scrape_configs:
  # The dashboards and alerts rely on this job's name. The name "gateway" has an address for each node.
  - job_name: unirealtime
    dns_sd_configs: [{names: [gateway], type: A, port: 9464, refresh_interval: 10s}]
