{{- $resources := dict }}
{{- range include "plimsoll.workloadKinds" . | fromJsonArray }}
{{- $_ := set $resources (printf "%s/%s" .group .kind) .resource }}
{{- end }}
# A role makes Plimsoll write /scale, so its author must be allowed to do that too.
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
    - name: group
      expression: "variables.workloads.apiVersion.contains('/') ? variables.workloads.apiVersion.split('/')[0] : ''"
    # A kind that is not listed yet needs the right on every resource of its group.
    - name: resource
      expression: >-
        {{ toJson $resources }}[?(variables.group + '/' + variables.workloads.kind)].orValue('*')
  validations:
    - reason: Forbidden
      expression: >-
        authorizer.group(variables.group).resource(variables.resource).subresource('scale')
        .namespace(request.namespace).name(variables.workloads.?name.orValue('')).check('update').allowed()
      messageExpression: >-
        'writing this ScalingRole needs update on ' + variables.resource + '/scale in API group "' + variables.group + '"'
---
# A team may add roles of its own, which only tighten. It may not loosen a template's.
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
  validations:
    - reason: Forbidden
      expression: >-
        variables.templates.all(t, authorizer.group('plimsoll.io').resource('scalingroletemplates').name(t).check('update').allowed())
      messageExpression: >-
        'this role is generated: changing or deleting it needs update on ScalingRoleTemplate ' + variables.templates[0] +
        '. To tighten it, add a ScalingRole of your own'
{{- range list "plimsoll-role-authors" "plimsoll-generated-roles" }}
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
