{{- /*
No webhook here has a path. Plimsoll's leader gives each one, with a secret in it, and adds the webhooks
that hold its lists. It makes those from the chart's webhook for their kind.
*/}}
{{- if .Values.guard.enabled }}
{{- $closed := .Values.guard.failClosedNamespaces }}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: plimsoll
  {{- include "plimsoll.webhookMetadata" (dict "root" . "annotations" dict) | nindent 2 }}
webhooks:
  # It stays while Scalers are off, to put targets back. Plimsoll's own empty patches must reach it.
  - name: redirect.plimsoll.io
    failurePolicy: Ignore
    reinvocationPolicy: IfNeeded
    rules:
      - {apiGroups: [autoscaling], apiVersions: [v2], resources: [horizontalpodautoscalers], operations: [CREATE, UPDATE], scope: Namespaced}
      - {apiGroups: [keda.sh], apiVersions: [v1alpha1], resources: [scaledobjects], operations: [CREATE, UPDATE], scope: Namespaced}
    matchConditions:
      - name: not-the-hpa-of-a-scaledobject
        expression: "!object.metadata.?ownerReferences.orValue([]).exists(o, o.kind == 'ScaledObject' && o.?controller.orValue(false))"
    {{- include "plimsoll.webhook" . | nindent 4 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: plimsoll
  {{- include "plimsoll.webhookMetadata" (dict "root" . "annotations" (dict "plimsoll.io/when-down" (.Values.guard.whenDown | default "Hold"))) | nindent 2 }}
webhooks:
  {{- range $kind := include "plimsoll.workloadKinds" . | fromJsonArray }}
  {{- $count := "" }}
  {{- range $kind.replicasPath | default "" | splitList "." | compact }}
  {{- $count = printf "%s[?'%s']" $count . }}
  {{- end }}
  - name: {{ list $kind.resource $kind.group "open.plimsoll.io" | compact | join "." }}
    failurePolicy: Ignore
    rules:
      - apiGroups: [{{ $kind.group | quote }}]
        apiVersions: [{{ $kind.version | quote }}]
        resources: [{{ $kind.resource }}, {{ $kind.resource }}/scale]
        operations: [CREATE, UPDATE, DELETE]
        scope: Namespaced
    matchConditions:
      - name: not-plimsoll
        expression: request.userInfo.username != '{{ include "plimsoll.user" $ }}'
      # Deleting a namespace must not wait for Plimsoll.
      - name: not-a-namespace-being-emptied
        expression: >-
          request.operation != 'DELETE' ||
          !(request.userInfo.username in ['system:serviceaccount:kube-system:namespace-controller', 'system:kube-controller-manager'])
      - name: not-being-deleted-already
        expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
      {{- with $closed }}
      - name: not-a-creation-that-fails-closed
        expression: {{ printf "request.operation != 'CREATE' || !(request.namespace in %s)" (toJson .) | quote }}
      {{- end }}
      # A count of 0 may be left out, as it is in a Scale, where it may also stand for one that is absent.
      # The two annotations change with every rollout.
      - name: count-or-membership-changes
        expression: >-
          object == null || oldObject == null || (request.kind.kind == 'Scale'
          ? object.?spec.?replicas.orValue(0) != oldObject.?spec.?replicas.orValue(0)
          {{- if $kind.Counts }} ||
          oldObject.?spec.?replicas.orValue(0) == 0
          {{- end }}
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
  - name: {{ list "needs-an-answer" $kind.resource $kind.group "closed.plimsoll.io" | compact | join "." }}
    failurePolicy: Fail
    rules:
      - {apiGroups: [{{ $kind.group | quote }}], apiVersions: [{{ $kind.version | quote }}], resources: [{{ $kind.resource }}], operations: [CREATE], scope: Namespaced}
    {{- include "plimsoll.webhook" $ | nindent 4 }}
        - key: kubernetes.io/metadata.name
          operator: In
          values: {{ toJson . }}
  {{- end }}
  {{- end }}
  - name: roles-and-autoscalers.plimsoll.io
    failurePolicy: Ignore
    rules:
      - {apiGroups: [plimsoll.io], apiVersions: [v1alpha1], resources: [scalingroles, scalingroletemplates], operations: [CREATE, UPDATE], scope: "*"}
      - {apiGroups: [autoscaling], apiVersions: [v2], resources: [horizontalpodautoscalers], operations: [CREATE, UPDATE], scope: Namespaced}
      - {apiGroups: [keda.sh], apiVersions: [v1alpha1], resources: [scaledobjects], operations: [CREATE, UPDATE], scope: Namespaced}
    matchConditions:
      - name: not-plimsoll
        expression: request.userInfo.username != '{{ include "plimsoll.user" . }}'
      - name: spec-pause-or-break-glass-changes
        expression: >-
          oldObject == null || object.?spec != oldObject.?spec ||
          ['autoscaling.keda.sh/paused', 'autoscaling.keda.sh/paused-replicas', 'plimsoll.io/audit-until'].exists(key,
          object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])
    {{- include "plimsoll.webhook" . | nindent 4 }}
  {{- if ne (toString .Values.guard.helm) "false" }}
  # Helm stores its record before it runs a hook or applies an object. The record holds the release's values and Secrets.
  - name: helm-releases.plimsoll.io
    failurePolicy: Ignore
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE, UPDATE, DELETE], scope: Namespaced}
    objectSelector:
      matchLabels: {owner: helm}
    matchConditions:
      - name: a-record
        expression: "(object == null ? oldObject : object).?type.orValue('') == 'helm.sh/release.v1'"
      - name: begins-ends-or-uninstalls
        expression: >-
          [[object, oldObject].map(o, o == null ? '' : string(o.metadata.?labels.?status.orValue('')))].exists(status,
          oldObject == null ? status[0] in ['pending-upgrade', 'pending-rollback'] :
          status[0] == 'uninstalling' || status[1].startsWith('pending-') && status[0] != status[1])
    {{- include "plimsoll.webhook" . | nindent 4 }}
  {{- end }}
  # By this dry run the leader finds out whether kube-apiserver can call the guard.
  - name: probe.plimsoll.io
    failurePolicy: Fail
    rules:
      - {apiGroups: [internal.plimsoll.io], apiVersions: [v1alpha1], resources: [ledgers], operations: [CREATE], scope: Namespaced}
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}}
    matchConditions:
      - name: the-probe
        expression: request.dryRun && object.metadata.name == 'probe.plimsoll.io'
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: 1
    clientConfig:
      {{- include "plimsoll.service" . | nindent 6 }}
{{- end }}
