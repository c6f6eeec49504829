apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll:view
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [plimsoll.io]
    resources: [scalingroles]
    verbs: [get, list, watch]
  # kubectl plimsoll works out its answers from the same state as the server.
  - apiGroups: [internal.plimsoll.io]
    resources: [ledgers, scalerrecords]
    verbs: [get, list]
{{- if .Values.scalers.enabled }}
  - apiGroups: [autoscaling.plimsoll.io]
    resources: [scalers, scalers/scale]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll:edit
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [autoscaling.plimsoll.io]
    resources: [scalers/scale]
    verbs: [update, patch]
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll:admin
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [plimsoll.io]
    resources: [scalingroles]
    verbs: [create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll:metrics
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
---
# Bind this to those on call. It allows kubectl plimsoll break-glass, on generated roles too.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll:break-glass
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
rules:
  - apiGroups: [plimsoll.io]
    resources: [scalingroles]
    verbs: [get, list, patch, break-glass]
