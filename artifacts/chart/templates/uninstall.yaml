{{- /*
helm uninstall first points autoscalers back at their workloads. Under helm template, lookup finds
nothing and the hook is left out, since kubectl apply would run it at once.
*/}}
{{- define "plimsoll.uninstallMetadata" -}}
labels:
  app.kubernetes.io/name: plimsoll-uninstall
annotations:
  helm.sh/hook: pre-delete
  helm.sh/hook-weight: {{ quote . }}
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
{{- end }}
{{- if lookup "v1" "Namespace" "" "kube-system" }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll:uninstall
  {{- include "plimsoll.uninstallMetadata" -30 | nindent 2 }}
rules:
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, patch]}
  - {apiGroups: [keda.sh], resources: [scaledobjects], verbs: [get, patch]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], resourceNames: [plimsoll], verbs: [delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: plimsoll:uninstall
  {{- include "plimsoll.uninstallMetadata" -20 | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "plimsoll:uninstall"}
subjects:
  - {kind: ServiceAccount, namespace: {{ .Release.Namespace }}, name: plimsoll}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: plimsoll-uninstall
  namespace: {{ .Release.Namespace }}
  {{- include "plimsoll.uninstallMetadata" -10 | nindent 2 }}
spec:
  template:
    metadata:
      labels:
        app.kubernetes.io/name: plimsoll-uninstall
      annotations:
        # A mesh's sidecar would keep the pod from ever ending.
        sidecar.istio.io/inject: "false"
        linkerd.io/inject: disabled
    spec:
      {{- include "plimsoll.pod" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: uninstall
          {{- include "plimsoll.container" . | nindent 10 }}
          args: [uninstall]
{{- end }}
