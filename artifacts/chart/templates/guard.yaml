{{- if .Values.guard.enabled }}
{{- $closed := .Values.guard.failClosedNamespaces }}
{{- $kinds := include "plimsoll.workloadKinds" . | fromJsonArray }}
{{- /* Plimsoll checks these against each kind's /scale, for a role's Guarded condition. */}}
{{- $paths := dict }}
{{- range $kind := $kinds }}
{{- with .replicasPath }}{{ $_ := set $paths (list $kind.resource $kind.group | compact | join ".") . }}{{ end }}
{{- end }}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: plimsoll
  {{- include "plimsoll.webhookMetadata" (dict "root" . "annotations" (dict "plimsoll.io/count-paths" (toJson $paths))) | nindent 2 }}
webhooks:
  {{- range $kind := $kinds }}
  {{- $count := "" }}
  {{- range $kind.replicasPath | default "" | splitList "." | compact }}
  {{- $count = printf "%s[?'%s']" $count . }}
  {{- end }}
  {{- range $policy := ternary (list "Ignore") (list "Ignore" "Fail") (empty $closed) }}
  - name: {{ list $kind.resource $kind.group (ternary "open" "closed" (eq $policy "Ignore")) "plimsoll.io" | compact | join "." }}
    failurePolicy: {{ $policy }}
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups: [{{ $kind.group | quote }}]
        apiVersions: [{{ $kind.version }}]
        resources: [{{ $kind.resource }}, {{ $kind.resource }}/scale]
        operations: [CREATE, UPDATE, DELETE]
        scope: Namespaced
    matchConditions:
      - name: not-plimsoll
        expression: request.userInfo.username != '{{ include "plimsoll.user" $ }}'
      # Deleting a namespace must not wait for Plimsoll, even where the guard fails closed.
      - name: not-a-namespace-being-emptied
        expression: >-
          request.operation != 'DELETE' ||
          !(request.userInfo.username in ['system:serviceaccount:kube-system:namespace-controller', 'system:kube-controller-manager'])
      - name: not-being-deleted-already
        expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
      # A count of 0 may be left out, as it is in a Scale. The two annotations change with every rollout.
      - name: count-or-membership-changes
        expression: >-
          object == null || oldObject == null || (request.kind.kind == 'Scale'
          ? object.?spec.?replicas.orValue(0) != oldObject.?spec.?replicas.orValue(0)
          {{- if $count }}
          : object{{ $count }}.orValue(0) != oldObject{{ $count }}.orValue(0) ||
          object.?spec.?template.?metadata.?labels != oldObject.?spec.?template.?metadata.?labels ||
          {{- if eq $kind.resource "statefulsets" }}
          object.?spec.?ordinals != oldObject.?spec.?ordinals ||
          {{- end }}
          {{- else }}
          : object.?spec != oldObject.?spec ||
          {{- end }}
          object.metadata.?labels != oldObject.metadata.?labels ||
          object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences ||
          [[object, oldObject], [oldObject, object]].exists(pair, pair[0].metadata.?annotations.orValue({}).exists(key,
          !(key in ['kubectl.kubernetes.io/last-applied-configuration', 'deployment.kubernetes.io/revision']) &&
          pair[0].metadata.annotations[?key] != pair[1].metadata.?annotations[?key])))
    {{- include "plimsoll.webhook" $ | nindent 4 }}
        {{- with $closed }}
        - key: kubernetes.io/metadata.name
          operator: {{ ternary "NotIn" "In" (eq $policy "Ignore") }}
          values: {{ toJson . }}
        {{- end }}
  {{- end }}
  {{- end }}
  # It stays while Scalers are off, to put targets back. Plimsoll's own empty patches must reach it.
  - name: redirect.plimsoll.io
    failurePolicy: Ignore
    reinvocationPolicy: IfNeeded
    rules:
      - {apiGroups: [autoscaling], apiVersions: [v2], resources: [horizontalpodautoscalers], operations: [CREATE, UPDATE]}
      - {apiGroups: [keda.sh], apiVersions: [v1alpha1], resources: [scaledobjects], operations: [CREATE, UPDATE]}
    matchConditions:
      - name: not-the-hpa-of-a-scaledobject
        expression: "!object.metadata.?ownerReferences.orValue([]).exists(o, o.kind == 'ScaledObject' && o.?controller.orValue(false))"
    {{- include "plimsoll.webhook" . | replace "path: /guard" "path: /guard/redirect" | nindent 4 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: plimsoll
  {{- include "plimsoll.webhookMetadata" (dict "root" . "annotations" dict) | nindent 2 }}
webhooks:
  - name: roles-and-autoscalers.plimsoll.io
    failurePolicy: Ignore
    rules:
      - {apiGroups: [plimsoll.io], apiVersions: [v1alpha1], resources: [scalingroles, scalingroletemplates], operations: [CREATE, UPDATE]}
      - {apiGroups: [autoscaling], apiVersions: [v2], resources: [horizontalpodautoscalers], operations: [CREATE, UPDATE]}
      - {apiGroups: [keda.sh], apiVersions: [v1alpha1], resources: [scaledobjects], operations: [CREATE, UPDATE]}
    matchConditions:
      - name: not-plimsoll
        expression: request.userInfo.username != '{{ include "plimsoll.user" . }}'
      - name: spec-pause-or-break-glass-changes
        expression: >-
          oldObject == null || object.?spec != oldObject.?spec ||
          ['autoscaling.keda.sh/paused', 'autoscaling.keda.sh/paused-replicas', 'plimsoll.io/audit-until'].exists(key,
          object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])
    {{- include "plimsoll.webhook" . | nindent 4 }}
{{- end }}
