{{- /* The variables group and resource, of the kind that the variable workloads names. */}}
{{- define "plimsoll.workloadVariables" -}}
{{- $resources := dict }}
{{- range include "plimsoll.workloadKinds" . | fromJsonArray }}
{{- $_ := set $resources (printf "%s/%s" .group .kind) .resource }}
{{- end -}}
- name: group
  expression: "variables.workloads.apiVersion.contains('/') ? variables.workloads.apiVersion.split('/')[0] : ''"
- name: subresource
  expression: "has(variables.workloads.counts) ? '' : 'scale'"
- name: suffix
  expression: "has(variables.workloads.counts) ? '' : '/scale'"
# A kind that is not listed yet needs the right on every resource of its group.
- name: resource
  expression: >-
    {{ toJson $resources }}[?(variables.group + '/' + variables.workloads.kind)].orValue('*')
{{- end }}

{{- /* Whether an update changes nothing of a role but its break-glass time, and whether the caller has that verb. */}}
{{- define "plimsoll.breakGlassVariables" -}}
- name: onlyBreakGlass
  expression: >-
    object != null && oldObject != null && object.spec == oldObject.spec &&
    object.metadata.?labels == oldObject.metadata.?labels && object.metadata.?finalizers == oldObject.metadata.?finalizers &&
    object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
    [[object, oldObject], [oldObject, object]].all(pair, pair[0].metadata.?annotations.orValue({}).all(key,
    key == 'plimsoll.io/audit-until' || pair[0].metadata.annotations[?key] == pair[1].metadata.?annotations[?key]))
- name: mayBreakGlass
  expression: authorizer.requestResource.check('break-glass').allowed()
{{- end }}

{{- /* What a role has Plimsoll read for its author. It takes the root, and the path of the role's spec. */}}
{{- define "plimsoll.readingVariables" -}}
{{- $resources := dict }}
{{- range concat (include "plimsoll.workloadKinds" .root | fromJsonArray) (include "plimsoll.extraKinds" .root | fromJsonArray) }}
{{- if .kind }}{{ $_ := set $resources (printf "%s/%s" .group .kind) .resource }}{{ end }}
{{- end -}}
# Plimsoll writes the roles of templates, whose authors have been checked. A stop reads nothing new.
- name: exempt
  expression: >-
    request.userInfo.username == '{{ include "plimsoll.user" .root }}' ||
    oldObject != null && [[object, oldObject], [oldObject, object]].all(pair, dyn(pair[0].spec).all(key,
    key in ['stopped', 'emergency'] || dyn(pair[0].spec)[?key] == dyn(pair[1].spec)[?key]))
- name: probes
  expression: has(object.{{ .spec }}.probe)
# The API group and the resource of each related object.
- name: related
  expression: >-
    (has(object.{{ .spec }}.related) ? object.{{ .spec }}.related.map(name, object.{{ .spec }}.related[name]) : [])
    .map(r, [r.apiVersion.contains('/') ? r.apiVersion.split('/')[0] : '', string(r.kind)])
    .map(r, [r[0], {{ toJson $resources }}[?(r[0] + '/' + r[1])].orValue('*')])
{{- end }}

{{- /* The author's rights to read those. It takes the namespace as an expression, and the words for messages. */}}
{{- define "plimsoll.readingValidations" -}}
- reason: Forbidden
  expression: >-
    !variables.probes || variables.exempt ||
    authorizer.group('').resource('pods').subresource('proxy').namespace({{ .namespace }}).check('get').allowed()
  message: a probe needs its author to have get on pods/proxy{{ .where }}
{{- range until 4 }}
- reason: Forbidden
  expression: >-
    size(variables.related) <= {{ . }} || variables.exempt ||
    authorizer.group(variables.related[{{ . }}][0]).resource(variables.related[{{ . }}][1]).namespace({{ $.namespace }}).check('get').allowed()
  message: >-
    related needs its author to have get on each of its kinds{{ $.where }}. A kind that the chart's extraKinds
    does not list with its kind needs that on every resource of its API group
{{- end }}
{{- end }}

{{- /* Whether the caller could write the role in a namespace, which is given as an expression. */}}
{{- define "plimsoll.mayWriteRole" -}}
authorizer.group('plimsoll.io').resource('scalingroles').namespace({{ . }}).check('create').allowed() &&
authorizer.group(variables.group).resource(variables.resource).subresource(variables.subresource)
.namespace({{ . }}).name(variables.workloads.?name.orValue('')).check('update').allowed()
{{- end }}
# A role makes Plimsoll write /scale, or with counts the resource itself, so its author must be allowed to do that too.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: plimsoll-role-authors
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [plimsoll.io], apiVersions: ["*"], resources: [scalingroles], operations: [CREATE, UPDATE]}
  matchConditions:
    - name: spec-or-break-glass-changes
      expression: >-
        oldObject == null || object.spec != oldObject.spec ||
        object.metadata.?annotations[?'plimsoll.io/audit-until'] != oldObject.metadata.?annotations[?'plimsoll.io/audit-until']
  variables:
    - name: workloads
      expression: object.spec.workloads
    {{- include "plimsoll.breakGlassVariables" . | nindent 4 }}
    {{- include "plimsoll.workloadVariables" . | nindent 4 }}
    {{- include "plimsoll.readingVariables" (dict "root" . "spec" "spec") | nindent 4 }}
  validations:
    {{- include "plimsoll.readingValidations" (dict "namespace" "request.namespace" "where" "") | nindent 4 }}
    - reason: Forbidden
      expression: >-
        variables.onlyBreakGlass && variables.mayBreakGlass ||
        authorizer.group(variables.group).resource(variables.resource).subresource(variables.subresource)
        .namespace(request.namespace).name(variables.workloads.?name.orValue('')).check('update').allowed()
      messageExpression: >-
        'writing this ScalingRole needs update on ' + variables.resource + variables.suffix + ' in API group "' + variables.group + '"'
---
# A template makes Plimsoll write roles, so its author must be allowed to write them too,
# wherever it can reach. Only a namespace's name is fixed: any other label may come to be on any
# namespace, so a selector that names none reaches all.
{{- /*
kube-apiserver's cost limits allow two authorization checks in an expression, and 28 in a policy.
So each named namespace has a validation to itself, and their number is limited.
*/}}
{{- $named := 10 }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: plimsoll-template-authors
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [plimsoll.io], apiVersions: ["*"], resources: [scalingroletemplates], operations: [CREATE, UPDATE]}
  matchConditions:
    - name: spec-changes
      expression: oldObject == null || object.spec != oldObject.spec
  variables:
    - name: workloads
      expression: object.spec.role.workloads
    {{- include "plimsoll.workloadVariables" . | nindent 4 }}
    {{- include "plimsoll.readingVariables" (dict "root" . "spec" "spec.role") | nindent 4 }}
    # All of a selector's requirements must hold, so any one that names namespaces bounds it.
    - name: named
      expression: >-
        object.spec.?namespaceSelector.?matchLabels[?'kubernetes.io/metadata.name'].optMap(name, dyn([name])).orValue(
        object.spec.?namespaceSelector.?matchExpressions.orValue([])
        .filter(e, e.key == 'kubernetes.io/metadata.name' && e.operator == 'In')[?0].?values.orValue([]))
    - name: everywhere
      expression: >-
        {{- include "plimsoll.mayWriteRole" "''" | nindent 8 }}
    - name: needs
      expression: >-
        'writing this ScalingRoleTemplate needs create on scalingroles, and update on ' + variables.resource + variables.suffix +
        ' in API group "' + variables.group + '", in '
  validations:
    {{- include "plimsoll.readingValidations" (dict "namespace" "''" "where" " in all namespaces") | nindent 4 }}
    - reason: Forbidden
      expression: variables.everywhere || (size(variables.named) > 0 && size(variables.named) <= {{ $named }})
      messageExpression: >-
        variables.needs + 'all namespaces. To need them only in some, name at most {{ $named }} in spec.namespaceSelector, by the label kubernetes.io/metadata.name'
    {{- range until $named }}
    - reason: Forbidden
      expression: >-
        variables.everywhere || size(variables.named) <= {{ . }} ||
        {{- include "plimsoll.mayWriteRole" (printf "variables.named[%d]" .) | nindent 8 }}
      messageExpression: variables.needs + 'namespace ' + string(variables.named[{{ . }}])
    {{- end }}
---
# A generated role has its spec from its template, but for a stop and an emergency. A team may add
# roles of its own, which only tighten.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: plimsoll-generated-roles
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [plimsoll.io], apiVersions: ["*"], resources: [scalingroles], operations: [UPDATE, DELETE]}
  matchConditions:
    - name: not-plimsoll-or-clean-up
      expression: >-
        !(request.userInfo.username in ['{{ include "plimsoll.user" . }}', 'system:kube-controller-manager',
        'system:serviceaccount:kube-system:generic-garbage-collector', 'system:serviceaccount:kube-system:namespace-controller'])
  variables:
    - name: templates
      expression: >-
        oldObject.metadata.?ownerReferences.orValue([])
        .filter(o, o.kind == 'ScalingRoleTemplate' && o.apiVersion.startsWith('plimsoll.io/')).map(o, o.name)
    - name: given
      expression: oldObject.metadata.?annotations[?'plimsoll.io/from-template'].orValue('').split(',')
    - name: sameButForStops
      expression: >-
        object == null || [[object, oldObject], [oldObject, object]].all(pair, dyn(pair[0].spec).all(key,
        key in ['stopped', 'emergency'] && !(key in variables.given) || dyn(pair[0].spec)[?key] == dyn(pair[1].spec)[?key]))
    - name: onlyStops
      expression: >-
        object != null && [[object, oldObject], [oldObject, object]].all(pair, pair[0].metadata.?annotations.orValue({}).all(key,
        !key.startsWith('plimsoll.io/') || pair[0].metadata.annotations[?key] == pair[1].metadata.?annotations[?key])) &&
        object.metadata.?labels == oldObject.metadata.?labels && object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences
    {{- include "plimsoll.breakGlassVariables" . | nindent 4 }}
  validations:
    - reason: Forbidden
      expression: size(variables.templates) == 0 || variables.sameButForStops
      messageExpression: >-
        'this role is generated, so change its spec in ScalingRoleTemplate ' + variables.templates[0] +
        '. Here you may set stopped and emergency, unless the template does. To tighten it, add a ScalingRole of your own'
    - reason: Forbidden
      expression: >-
        variables.onlyStops || variables.onlyBreakGlass && variables.mayBreakGlass ||
        variables.templates.all(t, authorizer.group('plimsoll.io').resource('scalingroletemplates').name(t).check('update').allowed())
      messageExpression: >-
        (variables.onlyBreakGlass
        ? 'this role is generated, so ask somebody who has the ClusterRole plimsoll:break-glass, or update on ScalingRoleTemplate '
        : 'this role is generated: changing or deleting it needs update on ScalingRoleTemplate ') + variables.templates[0]
---
# RBAC cannot grant the patch of one annotation. So the ClusterRole plimsoll:break-glass grants
# patch, and this takes the rest of it back from whoever could not update the role anyway.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: plimsoll-break-glass
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [plimsoll.io], apiVersions: ["*"], resources: [scalingroles], operations: [UPDATE]}
  variables:
    {{- include "plimsoll.breakGlassVariables" . | nindent 4 }}
  validations:
    - reason: Forbidden
      expression: variables.onlyBreakGlass || !variables.mayBreakGlass || authorizer.requestResource.check('update').allowed()
      message: with the right to break the glass you may change only the annotation plimsoll.io/audit-until
{{- range list "plimsoll-role-authors" "plimsoll-template-authors" "plimsoll-generated-roles" "plimsoll-break-glass" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ . }}
  labels:
    {{- include "plimsoll.labels" $ | nindent 4 }}
spec:
  policyName: {{ . }}
  validationActions: [Deny]
{{- end }}
