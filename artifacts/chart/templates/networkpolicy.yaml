{{- if (.Values.networkPolicy).enabled }}
{{- if .Values.hostNetwork }}
{{- fail "networkPolicy.enabled: a NetworkPolicy does not protect pods with hostNetwork. Use the nodes' firewall, or guard.clientCA" }}
{{- else if not .Values.networkPolicy.from }}
{{- fail "networkPolicy.from: an empty list would admit everybody. List the peers that kube-apiserver and Prometheus call from" }}
{{- end }}
# Egress stays open: besides kube-apiserver, Plimsoll calls every admission webhook of the
# cluster that matches a Scaler, and the pods of roles that have a probe.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: plimsoll
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "plimsoll.labels" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - {protocol: TCP, port: {{ .Values.port }}}
      from:
        {{- toYaml .Values.networkPolicy.from | nindent 8 }}
{{- end }}
