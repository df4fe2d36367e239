apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "unirealtime.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "unirealtime.selector" . | nindent 6 }}
