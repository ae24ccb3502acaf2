{{/* A StatefulSet's name may have 52 characters. */}}
{{- define "dredge.name" -}}
{{ contains "dredge" .Release.Name | ternary .Release.Name (printf "%s-dredge" .Release.Name) | trunc 52 | trimSuffix "-" }}
{{- end }}

{{- define "dredge.selector" -}}
app.kubernetes.io/name: dredge
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "dredge.metadata" -}}
name: {{ include "dredge.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "dredge.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "dredge.tokenVariable" -}}
DREDGE_TOKEN_{{ . | upper | replace "-" "_" }}
{{- end }}

{{- define "dredge.config" -}}
{{- $config := deepCopy .Values.config }}
{{- range list "listen" "state" "tokens" }}
{{- if hasKey $config . }}{{ fail (printf "config.%s is set by the chart: remove it" .) }}{{ end }}
{{- end }}
{{- $tokens := list }}
{{- range $name, $role := .Values.tokens }}
{{- $tokens = append $tokens (dict "name" $name "role" $role "secret" (printf "${%s}" (include "dredge.tokenVariable" $name))) }}
{{- end }}
{{- $host := include "dredge.name" . }}
{{- $qualified := printf "%s.%s" $host .Release.Namespace }}
{{- $hosts := list $host $qualified (printf "%s.svc" $qualified) (printf "%s.svc.%s" $qualified .Values.clusterDomain) }}
{{- $_ := set $config "allowed-hosts" (concat $hosts (get $config "allowed-hosts" | default list) | uniq) }}
{{- $_ = set $config "tokens" $tokens }}
{{- $_ = set $config "listen" "0.0.0.0:8417" }}
{{- $_ = set $config "state" "/var/lib/dredge/state.db" }}
{{- toYaml $config }}
{{- end }}
