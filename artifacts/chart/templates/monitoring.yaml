{{- $labels := merge (include "plimsoll.labels" . | fromYaml) .Values.monitoring.labels }}
{{- $job := .Values.monitoring.job }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: plimsoll
  namespace: {{ .Release.Namespace }}
  labels:
    {{- toYaml $labels | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "plimsoll.labels" . | nindent 6 }}
  endpoints:
    - port: https
      scheme: https
      {{- /* Otherwise Plimsoll's own namespace takes the place of a role's. */}}
      honorLabels: true
      {{- if .Values.monitoring.tokenSecret }}
      authorization:
        credentials: {name: plimsoll-metrics-token, key: token}
      {{- else }}
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      {{- end }}
      {{- /* Otherwise the job is named after the Service. */}}
      {{- if ne $job "plimsoll" }}
      relabelings:
        - {action: replace, targetLabel: job, replacement: {{ quote $job }}}
      {{- end }}
      tlsConfig:
        serverName: plimsoll.{{ .Release.Namespace }}.svc
        ca:
          secret: {name: {{ .Values.certificates.secretName }}, key: ca.crt}
{{- end }}
{{- $scrapers := compact (list .Values.monitoring.serviceAccount) }}
{{- if .Values.monitoring.tokenSecret }}
{{- $scrapers = append $scrapers (dict "namespace" .Release.Namespace "name" "plimsoll-metrics") }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: plimsoll-metrics
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
automountServiceAccountToken: false
---
# Kubernetes fills in the token.
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: plimsoll-metrics-token
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
  annotations:
    kubernetes.io/service-account.name: plimsoll-metrics
{{- end }}
{{- with $scrapers }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: plimsoll:metrics
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "plimsoll:metrics"}
subjects:
  {{- range . }}
  - {kind: ServiceAccount, namespace: {{ .namespace | quote }}, name: {{ .name | quote }}}
  {{- end }}
{{- end }}
{{- if .Values.monitoring.alerts }}
{{- /* The file is no template, so that it also works by itself. */}}
{{- $group := .Files.Get "files/alerts.yaml" | replace `job="plimsoll"` (printf `job="%s"` $job) | fromYaml | pluck "groups" | first | first }}
{{- if not .Values.scalers.enabled }}
{{- $rules := list }}
{{- range $group.rules }}
{{- if eq .alert "PlimsollDown" }}
{{- $_ := set .annotations "summary" "No Plimsoll replica is up. Direct writes that a role might refuse fail." }}
{{- end }}
{{- if ne .alert "PlimsollAPIUnavailable" }}
{{- $rules = append $rules . }}
{{- end }}
{{- end }}
{{- $_ := set $group "rules" $rules }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: plimsoll
  namespace: {{ .Release.Namespace }}
  labels:
    {{- toYaml $labels | nindent 4 }}
spec:
  groups:
    {{- list $group | toYaml | nindent 4 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: plimsoll-dashboard
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
    grafana_dashboard: "1"
data:
  plimsoll.json: {{ .Files.Get "files/dashboard.json" | replace `job=\"plimsoll\"` (printf `job=\"%s\"` $job) | quote }}
{{- end }}
