# One gateway, with Prometheus, Tempo and Grafana. See docs/operations.md.
name: unirealtime

include:
  - monitoring.yaml

services:
  gateway:
    extends: {file: gateway.yaml, service: gateway}
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["data:/data"]

volumes:
  data:
