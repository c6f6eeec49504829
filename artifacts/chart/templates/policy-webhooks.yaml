{{- if .Values.guard.enabled }}
{{- $resources := list }}
{{- range include "plimsoll.workloadKinds" . | fromJsonArray }}
{{- $resources = concat $resources (list (printf "%s/%s" .group .resource) (printf "%s/%s/scale" .group .resource)) }}
{{- end }}
# Plimsoll writes its own webhook configurations. This keeps it from using that to see or to alter other writes.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: plimsoll-webhooks
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [admissionregistration.k8s.io]
        apiVersions: [v1]
        resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
        operations: [UPDATE]
  matchConditions:
    - name: plimsoll
      expression: request.userInfo.username == '{{ include "plimsoll.user" . }}'
  variables:
    - name: before
      expression: oldObject.?webhooks.orValue([]).filter(w, !w.name.endsWith('.list.plimsoll.io'))
    - name: after
      expression: object.?webhooks.orValue([]).filter(w, !w.name.endsWith('.list.plimsoll.io'))
    - name: lists
      expression: object.?webhooks.orValue([]).filter(w, w.name.endsWith('.list.plimsoll.io'))
  validations:
    - reason: Forbidden
      message: of the chart's webhooks, Plimsoll may change only the paths, and a CA that it has issued
      expression: >-
        size(variables.before) == size(variables.after) && variables.after.all(i, w, [variables.before[i]].all(was,
        {{- range list "name" "rules" "namespaceSelector" "objectSelector" "matchConditions" "matchPolicy" "failurePolicy" "sideEffects" "timeoutSeconds" }}
        w.?{{ . }} == was.?{{ . }} &&
        {{- end }}
        {{- if ne .Values.certificates.source "builtin" }}
        w.clientConfig.?caBundle == was.clientConfig.?caBundle &&
        {{- end }}
        w.clientConfig.?url == was.clientConfig.?url &&
        ['namespace', 'name', 'port'].all(field, dyn(w.clientConfig).?service[?field] == dyn(was.clientConfig).?service[?field])))
    - reason: Forbidden
      message: Plimsoll's own webhooks must lead to its Service
      expression: >-
        variables.lists.all(w, has(w.clientConfig.service) && w.clientConfig.service.name == 'plimsoll' &&
        dyn(w.clientConfig.service)['namespace'] == '{{ .Release.Namespace }}')
    - reason: Forbidden
      message: Plimsoll's own webhooks may match only the kinds of workload that the chart lists
      expression: >-
        variables.lists.all(w, w.?rules.orValue([]).all(rule, rule.scope == 'Namespaced' &&
        rule.apiGroups.all(group, rule.resources.all(resource, group + '/' + resource in {{ toJson $resources }}))))
    - reason: Forbidden
      message: Plimsoll's own webhooks must leave out the namespaces that the chart excludes
      expression: >-
        variables.lists.all(w, w.?namespaceSelector.?matchExpressions.orValue([]).exists(e,
        e.key == 'kubernetes.io/metadata.name' && e.operator == 'NotIn' && {{ include "plimsoll.excludedNamespaces" . }}.all(name, name in e.values)))
    - reason: Forbidden
      message: of the metadata, Plimsoll may change only the annotation plimsoll.io/secrets
      expression: >-
        object.metadata.?labels == oldObject.metadata.?labels && object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        [[object, oldObject], [oldObject, object]].all(pair, pair[0].metadata.?annotations.orValue({}).all(key,
        key == 'plimsoll.io/secrets' || pair[0].metadata.annotations[?key] == pair[1].metadata.?annotations[?key]))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: plimsoll-webhooks
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
spec:
  policyName: plimsoll-webhooks
  validationActions: [Deny]
{{- end }}
