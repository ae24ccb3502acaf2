{{- with .Values.serviceMonitor }}
{{- if .enabled }}
{{- if not (hasKey $.Values.tokens .token) }}{{ fail "serviceMonitor.token must be the name of one of tokens" }}{{ end }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "dredge.metadata" $ | nindent 2 }}
  {{- with .labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  # The shipped rules expect the job "dredge".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "dredge.selector" $ | nindent 6 }}
  endpoints:
    - port: http
      interval: {{ .interval }}
      authorization:
        credentials: {name: {{ quote $.Values.tokenSecret }}, key: {{ quote .token }}}
{{- end }}
{{- end }}
