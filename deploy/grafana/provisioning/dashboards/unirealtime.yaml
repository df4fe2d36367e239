apiVersion: 1

providers:
  - name: unirealtime
    folder: unirealtime
    type: file
    options:
      path: /etc/grafana/dashboards
