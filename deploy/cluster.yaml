# Three gateways that act as one, behind a proxy, with monitoring. See docs/operations.md.
# The two passwords go into URLs, so make them of letters and digits.
name: unirealtime-cluster

include:
  - monitoring.yaml

services:
  gateway:
    extends: {file: gateway.yaml, service: gateway}
    deploy: {replicas: 3}
    environment:
      UNIREALTIME_DATABASE: postgres://unirealtime:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres/unirealtime?sslmode=disable
      UNIREALTIME_NATS: nats://unirealtime:${NATS_PASSWORD:?set it in deploy/.env}@nats:4222
      UNIREALTIME_SECRET: ${UNIREALTIME_SECRET:?set it in deploy/.env, to the output of openssl rand -hex 32}
      UNIREALTIME_WEBHOOK_SECRET: ${UNIREALTIME_WEBHOOK_SECRET:?set it in deploy/.env, to whsec_ and the output of openssl rand -base64 32}
    networks: [default, backend]
    depends_on:
      postgres: {condition: service_healthy}
      nats: {condition: service_healthy}

  proxy:
    image: nginx:1.28-alpine
    ports: ["127.0.0.1:8080:8080"]
    volumes:
      - ./nginx/cluster.conf:/etc/nginx/conf.d/default.conf:ro
      - ./nginx/unirealtime-proxy.conf:/etc/nginx/snippets/unirealtime-proxy.conf:ro
    depends_on: [gateway]
    restart: unless-stopped

  postgres:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: unirealtime
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [backend]
    healthcheck:
      # Over TCP, since the socket also answers while the database is first being made.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=unirealtime]
      interval: 2s
      retries: 30
    restart: unless-stopped

  nats:
    image: nats:2.11-alpine
    command: [--config, /etc/nats/unirealtime.conf]
    configs: [{source: nats, target: /etc/nats/unirealtime.conf}]
    networks: [backend]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
      interval: 2s
      retries: 30
    restart: unless-stopped

configs:
  nats:
    content: |
      http: "127.0.0.1:8222"
      authorization { user: unirealtime, password: "${NATS_PASSWORD:?set it in deploy/.env}" }

networks:
  backend: {internal: true}

volumes:
  postgres:
