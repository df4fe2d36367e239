apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "unirealtime.metadata" . | nindent 2 }}
data:
  config.yaml: {{ toYaml .Values.config | quote }}
