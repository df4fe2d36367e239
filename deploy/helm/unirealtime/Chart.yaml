apiVersion: v2
name: unirealtime
description: Realtime session gateways that share a PostgreSQL and a NATS, and act as one.
version: 0.1.0
# For the sleep before a stop: the image has no program to do it.
kubeVersion: ">=1.30.0-0"
