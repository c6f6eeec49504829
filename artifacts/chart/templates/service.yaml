apiVersion: v1
kind: Service
metadata:
  name: plimsoll
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "plimsoll.labels" . | nindent 4 }}
  ports:
    - name: https
      port: {{ .Values.service.port }}
      targetPort: https
{{- if .Values.scalers.enabled }}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1alpha1.autoscaling.plimsoll.io
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
  {{- with include "plimsoll.caAnnotations" . }}
  annotations:
    {{- . | nindent 4 }}
  {{- end }}
spec:
  group: autoscaling.plimsoll.io
  version: v1alpha1
  groupPriorityMinimum: 1000
  versionPriority: 10
  {{- include "plimsoll.service" . | nindent 2 }}
{{- end }}
