apiVersion: v1
kind: Service
metadata:
  {{- include "dredge.metadata" . | nindent 2 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  # No other pod can stand in. While this one cannot write its state, leases must still be renewed and tables paused.
  publishNotReadyAddresses: true
  selector:
    {{- include "dredge.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
