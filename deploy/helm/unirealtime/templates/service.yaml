# The ops port asks for no token, so it is not part of the Service.
apiVersion: v1
kind: Service
metadata:
  {{- include "unirealtime.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "unirealtime.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 80, targetPort: http}
