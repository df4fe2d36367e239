# What compose.yaml and cluster.yaml have in common. An empty variable counts as unset.
services:
  gateway:
    build: {context: .., dockerfile: deploy/Dockerfile}
    environment:
      UNIREALTIME_MODEL: ${UNIREALTIME_MODEL:-}
      UNIREALTIME_BASE_URL: ${UNIREALTIME_BASE_URL:-}
      UNIREALTIME_PUBLIC_URL: ${UNIREALTIME_PUBLIC_URL:-}
      UNIREALTIME_SECRET: ${UNIREALTIME_SECRET:-}
      UNIREALTIME_WEBHOOK_SECRET: ${UNIREALTIME_WEBHOOK_SECRET:-}
      UNIREALTIME_STOP_TIMEOUT: 20s
      OPENAI_API_KEY: ${OPENAI_API_KEY:-}
      OTEL_EXPORTER_OTLP_ENDPOINT: http://tempo:4318
      OTEL_EXPORTER_OTLP_PROTOCOL: http/protobuf
    stop_grace_period: 30s
    restart: unless-stopped
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
