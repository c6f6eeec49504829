{{- $podLabels := .Values.podLabels | default dict }}
{{- if hasKey $podLabels "app.kubernetes.io/name" }}
{{- fail "podLabels: app.kubernetes.io/name is how the Service finds the pods, so it cannot be changed" }}
{{- end }}
{{- if and .Values.guard.clientNames (not .Values.guard.clientCA) }}
{{- fail "guard.clientNames: names are checked only in a verified certificate, so set guard.clientCA too" }}
{{- end }}
{{- $clientCA := and .Values.guard.enabled .Values.guard.clientCA }}
{{- with $clientCA }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: plimsoll-guard-client-ca
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "plimsoll.labels" $ | nindent 4 }}
data:
  ca.crt: {{ quote . }}
---
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: plimsoll
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate:
      {{- /* Two pods cannot share a node's port. With no node to spare, an old one must go first. */}}
      maxUnavailable: {{ if .Values.hostNetwork }}1{{ else }}0{{ end }}
      maxSurge: 1
  selector:
    matchLabels:
      {{- include "plimsoll.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "plimsoll.labels" . | nindent 8 }}
        {{- with $podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "plimsoll.pod" . | nindent 6 }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      terminationGracePeriodSeconds: {{ add .Values.shutdownDelaySeconds 30 }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "plimsoll.labels" $ | nindent 14 }}
        {{- end }}
      {{- with .Values.affinity }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: plimsoll
          {{- include "plimsoll.container" . | nindent 10 }}
          args:
            - --namespace={{ .Release.Namespace }}
            - --secure-port={{ .Values.port }}
            - --cert-dir=/run/plimsoll
            - --cert-secret={{ .Values.certificates.secretName }}
            {{- if eq .Values.certificates.source "builtin" }}
            - --issue-certs
            {{- if .Values.guard.enabled }}
            - --webhook-configuration=plimsoll
            {{- end }}
            {{- end }}
            {{- if not .Values.scalers.enabled }}
            - --scalers=false
            {{- end }}
            {{- if $clientCA }}
            - --guard-client-ca-file=/etc/plimsoll/guard-client-ca/ca.crt
            {{- with .Values.guard.clientNames }}
            - {{ printf "--guard-client-names=%s" (join "," .) | quote }}
            {{- end }}
            {{- end }}
            - --shutdown-delay-duration={{ .Values.shutdownDelaySeconds }}s
            - --topology={{ .Values.topology }}
            - --max-replicas={{ int .Values.maxReplicas }}
            - --recovery-period={{ .Values.recoveryPeriod }}
            - {{ printf "--autoscaler-users=%s" (join "," .Values.autoscalerUsers) | quote }}
            {{- range .Values.extraArgs }}
            - {{ . | quote }}
            {{- end }}
          {{- with .Values.env }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: https
              containerPort: {{ .Values.port }}
          startupProbe:
            httpGet: {scheme: HTTPS, port: https, path: /livez}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /livez}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /readyz}
            periodSeconds: 2
            timeoutSeconds: 5
          volumeMounts:
            - name: certificate
              mountPath: /run/plimsoll
            {{- if $clientCA }}
            - name: guard-client-ca
              mountPath: /etc/plimsoll/guard-client-ca
              readOnly: true
            {{- end }}
      volumes:
        - name: certificate
          emptyDir:
            medium: Memory
            sizeLimit: 1Mi
        {{- if $clientCA }}
        - name: guard-client-ca
          configMap:
            name: plimsoll-guard-client-ca
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: plimsoll
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "plimsoll.labels" . | nindent 6 }}
