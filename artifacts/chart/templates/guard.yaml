{{- if .Values.guard.enabled }}
{{- $closed := .Values.guard.failClosedNamespaces }}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: plimsoll
  {{- include "plimsoll.caMetadata" . | nindent 2 }}
webhooks:
  {{- range $kind := include "plimsoll.workloadKinds" . | fromJsonArray }}
  {{- $count := "" }}
  {{- range $kind.replicasPath | default ".spec.replicas" | trimPrefix "." | splitList "." }}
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
        operations: [CREATE, UPDATE]
        scope: Namespaced
    matchConditions:
      - name: not-plimsoll
        expression: request.userInfo.username != '{{ include "plimsoll.user" $ }}'
      # A count of 0 may be left out, as it is in a Scale.
      - name: count-changes
        expression: >-
          oldObject == null || (request.kind.kind == 'Scale'
          ? object.?spec.?replicas.orValue(0) != oldObject.?spec.?replicas.orValue(0)
          : object{{ $count }}.orValue(0) != oldObject{{ $count }}.orValue(0))
    {{- include "plimsoll.webhook" $ | nindent 4 }}
        {{- with $closed }}
        - key: kubernetes.io/metadata.name
          operator: {{ ternary "NotIn" "In" (eq $policy "Ignore") }}
          values: {{ toJson . }}
        {{- end }}
  {{- end }}
  {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: plimsoll
  {{- include "plimsoll.caMetadata" . | nindent 2 }}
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
      - name: spec-or-pause-changes
        expression: >-
          oldObject == null || object.?spec != oldObject.?spec ||
          object.metadata.?annotations[?'autoscaling.keda.sh/paused-replicas'] !=
          oldObject.metadata.?annotations[?'autoscaling.keda.sh/paused-replicas']
    {{- include "plimsoll.webhook" . | nindent 4 }}
{{- end }}
