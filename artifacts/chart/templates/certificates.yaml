{{- if eq .Values.certificates.source "builtin" }}
# Plimsoll fills this in. It has no data here, so that an upgrade keeps the CA.
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Values.certificates.secretName }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
{{- else if eq .Values.certificates.source "cert-manager" }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: plimsoll
  namespace: {{ .Release.Namespace }}
spec:
  secretName: {{ .Values.certificates.secretName }}
  dnsNames: [plimsoll.{{ .Release.Namespace }}.svc]
  issuerRef: {{ .Values.certificates.issuerRef | default (dict "name" "plimsoll-ca") | toJson }}
{{- if not .Values.certificates.issuerRef }}
---
# A lasting CA, so that renewing the certificate does not change what clients must trust.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: plimsoll-ca
  namespace: {{ .Release.Namespace }}
spec:
  ca:
    secretName: plimsoll-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: plimsoll-ca
  namespace: {{ .Release.Namespace }}
spec:
  isCA: true
  commonName: plimsoll-ca
  secretName: plimsoll-ca
  duration: 87600h
  privateKey:
    rotationPolicy: Never
  issuerRef:
    name: plimsoll-self-signed
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: plimsoll-self-signed
  namespace: {{ .Release.Namespace }}
spec:
  selfSigned: {}
{{- end }}
{{- end }}
