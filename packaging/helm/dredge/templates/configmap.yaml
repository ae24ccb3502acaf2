apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "dredge.metadata" . | nindent 2 }}
data:
  dredge.yaml: |
    {{- include "dredge.config" . | nindent 4 }}
