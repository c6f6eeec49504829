{{- $builtin := eq .Values.certificates.source "builtin" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: plimsoll
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
rules:
  # Workloads are read, and written through /scale alone. Counts need a patch of their resource,
  # and a role's author needs update on it, as Plimsoll is of the roles that it generates.
  {{- range include "plimsoll.workloadKinds" . | fromJsonArray }}
  - apiGroups: [{{ .group | quote }}]
    resources: [{{ .resource }}]
    verbs: [get, list, watch{{ if .Counts }}, update, patch{{ end }}]
  {{- if .Workload }}
  - apiGroups: [{{ .group | quote }}]
    resources: [{{ .resource }}/scale]
    verbs: [update, patch]
  {{- end }}
  {{- end }}
  {{- range include "plimsoll.extraKinds" . | fromJsonArray }}
  {{- if and (eq .group "") (eq .resource "secrets") }}
  {{- fail "extraKinds: Plimsoll reads no Secret but its own" }}
  {{- else if eq .use "Owner" }}
  - apiGroups: [{{ .group | quote }}]
    resources: [{{ .resource }}]
    verbs: [get, list, watch]
  {{- else }}
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [{{ printf "%s.%s" .resource .group | trimSuffix "." }}]
    verbs: [get, watch]
  {{- end }}
  {{- end }}
  # Step rules list a group's pods before a step down.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [plimsoll.io]
    resources: [scalingroles]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [plimsoll.io]
    resources: [scalingroletemplates]
    verbs: [list, watch]
  - apiGroups: [plimsoll.io]
    resources: [scalingroles/status, scalingroletemplates/status]
    verbs: [update]
  - apiGroups: [internal.plimsoll.io]
    resources: [scalerrecords, ledgers]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [get, create, update]
  # An empty patch passes an autoscaler through the webhook that redirects it.
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch{{ if .Values.guard.enabled }}, patch{{ end }}]
  - apiGroups: [keda.sh]
    resources: [scaledobjects]
    verbs: [get, list, watch{{ if .Values.guard.enabled }}, patch{{ end }}]
  - apiGroups: [config.openshift.io]
    resources: [infrastructures]
    verbs: [get, list, watch]
  # The standard admission plugins need these two.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources:
      - mutatingwebhookconfigurations
      - validatingwebhookconfigurations
      - mutatingadmissionpolicies
      - mutatingadmissionpolicybindings
      - validatingadmissionpolicies
      - validatingadmissionpolicybindings
    verbs: [list, watch]
  # The policy plimsoll-webhooks limits what Plimsoll may write there.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [plimsoll]
    verbs: [get{{ if .Values.guard.enabled }}, update{{ end }}]
  {{- if and $builtin .Values.scalers.enabled }}
  # Injecting the CA.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1alpha1.autoscaling.plimsoll.io]
    verbs: [list, watch, update]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: plimsoll
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ .Values.certificates.secretName }}]
    verbs: [list, watch{{ if $builtin }}, update{{ end }}]
  # Leader election.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [plimsoll]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
{{- range list
  (dict "name" "plimsoll" "kind" "ClusterRole" "role" "plimsoll")
  (dict "name" "plimsoll:auth-delegator" "kind" "ClusterRole" "role" "system:auth-delegator")
  (dict "name" "plimsoll" "kind" "Role" "role" "plimsoll" "namespace" .Release.Namespace)
  (dict "name" "plimsoll:auth-reader" "kind" "Role" "role" "extension-apiserver-authentication-reader" "namespace" "kube-system") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
metadata:
  name: {{ .name }}
  {{- with .namespace }}
  namespace: {{ . }}
  {{- end }}
  labels:
    {{- include "plimsoll.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ .kind }}, name: {{ .role | quote }}}
subjects:
  - {kind: ServiceAccount, namespace: {{ $.Release.Namespace }}, name: plimsoll}
{{- end }}
