{{- /*
Helm looks up every kind before it applies anything, and the CRDs are templates too. So while the
cluster lacks this kind, the templates are hooks, which Helm looks up only as it runs them. They
carry Helm's marks of ownership, so that the next upgrade adopts them. Under helm template, lookup
finds nothing, and they are plain manifests.

Helm does not delete what a hook has made. Two more hooks do that: one at uninstall, and one at an
upgrade that drops a product before it was adopted.
*/}}
{{- $kind := "ScalingRoleTemplate" }}
{{- $served := .Capabilities.APIVersions.Has (print "plimsoll.io/v1alpha1/" $kind) }}
{{- $early := and .Values.products (not $served) (lookup "v1" "Namespace" "" "kube-system") }}
{{- $wanted := dict }}
{{- range $product, $entry := include "plimsoll.products" . | fromJson }}
{{- $options := get $.Values.products $product | default dict }}
{{- range $entry.templates }}
{{- $_ := set $wanted .name true }}
{{- $defaults := dict "enforcement" (ternary "Enforce" "Audit" (hasKey $options "enforceIn")) "workloads" (dict "ignorable" true) }}
{{- /* An entry takes its StatefulSets out of any-stateful, and must not make them easier to remove. An operator deletes its own. */}}
{{- if and (hasKey $.Values.products "any-stateful") (not $entry.kinds) (not .spec.role.workloads.fallback) (not .spec.role.workloads.kind) }}
{{- $_ := set $defaults "removal" "Confirmed" }}
{{- end }}
{{- $role := merge (pick $options "enforcement" "exemptUsers" "directWrites" "directAutoscalers" "removal") ($entry.defaults | default dict) $defaults }}
{{- $spec := merge .spec (pick $options "namespaceSelector" "enforceIn") (dict "role" $role) }}
---
apiVersion: plimsoll.io/v1alpha1
kind: {{ $kind }}
metadata:
  name: {{ .name }}
  labels:
    {{- include "plimsoll.labels" $ | nindent 4 }}
    plimsoll.io/product: {{ $product }}
    {{- if $early }}
    app.kubernetes.io/managed-by: Helm
  annotations:
    helm.sh/hook: post-install,post-upgrade,post-rollback
    meta.helm.sh/release-name: {{ $.Release.Name | quote }}
    meta.helm.sh/release-namespace: {{ $.Release.Namespace | quote }}
    {{- end }}
spec:
  {{- toYaml $spec | nindent 2 }}
{{- if $early }}
{{- include "plimsoll.deleteTemplate" (dict "name" .name "at" "pre-delete") }}
{{- end }}
{{- end }}
{{- end }}

{{- if $served }}
{{- range (lookup "plimsoll.io/v1alpha1" $kind "" "").items }}
{{- $annotations := .metadata.annotations | default dict }}
{{- if and (hasKey $annotations "helm.sh/hook") (dig "labels" "plimsoll.io/product" "" .metadata) (not (hasKey $wanted .metadata.name)) }}
{{- include "plimsoll.deleteTemplate" (dict "name" .metadata.name "at" "pre-install,pre-upgrade") }}
{{- end }}
{{- end }}
{{- end }}

{{- /* A hook that deletes the template of its name, stands in its place with no workloads, and is deleted in turn. */}}
{{- define "plimsoll.deleteTemplate" }}
---
apiVersion: plimsoll.io/v1alpha1
kind: ScalingRoleTemplate
metadata:
  name: {{ .name }}
  annotations:
    helm.sh/hook: {{ .at }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  role:
    workloads: {name: plimsoll-no-such-workload}
    autoscaling: Forbidden
    enforcement: Audit
{{- end }}
