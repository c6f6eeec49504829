# Helm applies this before the StatefulSets.
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data:
  revision: {{ .Release.Revision | quote }}
  counts: {{ join " " .Values.counts | quote }}
{{- range $g, $count := .Values.counts }}
{{- $name := printf "%s-%d" $.Release.Name $g }}
{{- $labels := dict "role" $.Release.Name "group" $name | toJson }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: {{ $name }}, labels: {{ $labels }}}
spec:
  replicas: {{ $count }}
  selector: {matchLabels: {{ $labels }}}
  template:
    metadata: {labels: {{ $labels }}}
    spec: {containers: [{name: main, image: product}]}
{{- end }}
