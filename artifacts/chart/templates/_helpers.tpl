{{/* A cluster has one Plimsoll, so names do not depend on the release. */}}

{{- define "plimsoll.labels" -}}
app.kubernetes.io/name: plimsoll
{{- end }}

{{- define "plimsoll.user" -}}
system:serviceaccount:{{ .Release.Namespace }}:plimsoll
{{- end }}

{{/* Every kind that roles may select, as a JSON list. */}}
{{- define "plimsoll.workloadKinds" -}}
{{- $kinds := list
  (dict "group" "apps" "version" "v1" "kind" "StatefulSet" "resource" "statefulsets")
  (dict "group" "apps" "version" "v1" "kind" "Deployment" "resource" "deployments") }}
{{- range .Values.extraKinds }}
{{- if eq .use "Workload" }}{{ $kinds = append $kinds . }}{{ end }}
{{- end }}
{{- toJson $kinds }}
{{- end }}

{{/* The metadata of an object that carries the CA. */}}
{{- define "plimsoll.caMetadata" -}}
labels:
  {{- include "plimsoll.labels" . | nindent 2 }}
{{- if eq .Values.certificates.source "cert-manager" }}
annotations:
  cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/plimsoll
{{- end }}
{{- end }}

{{/* The Service, and the CA unless it is injected. The caller may go on with a path. */}}
{{- define "plimsoll.service" -}}
{{- if eq .Values.certificates.source "secret" -}}
caBundle: {{ b64enc .Values.certificates.caBundle }}
{{ end -}}
service:
  namespace: {{ .Release.Namespace }}
  name: plimsoll
  port: {{ .Values.service.port }}
{{- end }}

{{/* What all the guard's webhooks share. It ends inside namespaceSelector.matchExpressions. */}}
{{- define "plimsoll.webhook" -}}
admissionReviewVersions: [v1]
sideEffects: NoneOnDryRun
timeoutSeconds: {{ .Values.guard.timeoutSeconds }}
clientConfig:
  {{- include "plimsoll.service" . | nindent 2 }}
    path: /guard
namespaceSelector:
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: {{ concat (list .Release.Namespace "kube-system") .Values.guard.excludedNamespaces | uniq | toJson }}
{{- end }}
