---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: scalingroles.plimsoll.io
spec:
  group: plimsoll.io
  names:
    categories:
    - plimsoll
    kind: ScalingRole
    listKind: ScalingRoleList
    plural: scalingroles
    singular: scalingrole
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.autoscaling
      name: Autoscaling
      type: string
    - jsonPath: .status.replicas
      name: Replicas
      type: integer
    - jsonPath: .status.floor
      name: Floor
      type: integer
    - jsonPath: .status.limit
      name: Limit
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="InBounds")].status
      name: InBounds
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ScalingRole registers one kind of process in one installation of a product, and says
          with how few and how many replicas it still works.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec selects the role's workloads and bounds their counts.
            properties:
              autoscaling:
                description: |-
                  autoscaling is Allowed, which gives each group a Scaler, or Forbidden. Under Exempt the role
                  leaves autoscalers alone: they scale the workloads themselves, free of its bounds and step rules.
                enum:
                - Allowed
                - Forbidden
                - Exempt
                type: string
              directAutoscalers:
                description: |-
                  directAutoscalers says what happens to an HPA or ScaledObject whose target is a group itself:
                  Report it as a finding, or Redirect it to the group's Scaler.
                enum:
                - Report
                - Redirect
                type: string
              directWrites:
                default: Deny
                description: |-
                  directWrites says what the guard does with a count outside the bounds that is written
                  to a workload directly: Deny it, Clamp it, or Warn and let it pass.
                enum:
                - Deny
                - Clamp
                - Warn
                type: string
              emergency:
                description: emergency raises the role at once to a temporary floor,
                  which fades once it is removed.
                properties:
                  replicas:
                    description: |-
                      replicas is the temporary floor on the sum of the groups. It never passes a hard limit,
                      not even under Audit.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                required:
                - replicas
                type: object
              enforcement:
                default: Enforce
                description: |-
                  enforcement is Enforce, or Audit to report what the role would refuse and refuse nothing.
                  Stops and emergencies apply under Audit too.
                enum:
                - Enforce
                - Audit
                type: string
              exemptUsers:
                description: exemptUsers lists the users for whom the role is under
                  Audit, such as a downscaler's ServiceAccount.
                items:
                  maxLength: 256
                  pattern: ^[^\n]+$
                  type: string
                maxItems: 16
                type: array
                x-kubernetes-list-type: set
              explanation:
                description: explanation is one sentence on why the bounds are what
                  they are. Refusals quote it.
                maxLength: 1024
                type: string
              floor:
                description: floor is the least number of replicas with which the
                  product still works.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              floorExpression:
                description: floorExpression is a CEL expression that gives a floor.
                  The higher of it and floor holds.
                maxLength: 4096
                type: string
              groupRules:
                description: |-
                  groupRules tighten the role for single groups. Every rule that matches a group
                  applies to it. Their order is the order in which groups grow.
                items:
                  description: |-
                    GroupRule tightens a role for each group that it matches. Its expressions see workload,
                    that workload's owner, and cluster.
                  properties:
                    autoscaling:
                      description: autoscaling, when Forbidden, takes the group's
                        Scaler away. The other values loosen nothing.
                      enum:
                      - Allowed
                      - Forbidden
                      - Exempt
                      type: string
                    explanation:
                      description: explanation is quoted in place of the role's when
                        this rule decides.
                      maxLength: 1024
                      type: string
                    floor:
                      description: floor is the least number of replicas with which
                        the product still works.
                      format: int32
                      maximum: 2147483647
                      minimum: 0
                      type: integer
                    floorExpression:
                      description: floorExpression is a CEL expression that gives
                        a floor. The higher of it and floor holds.
                      maxLength: 4096
                      type: string
                    hardLimit:
                      description: |-
                        hardLimit is the most replicas with which the product still works. Unset means no
                        limit, and 0 means no replicas.
                      format: int32
                      maximum: 2147483647
                      minimum: 0
                      type: integer
                    hardLimitExpression:
                      description: |-
                        hardLimitExpression is a CEL expression that gives a hard limit. The lower of it and
                        hardLimit holds.
                      maxLength: 4096
                      type: string
                    match:
                      description: match is a CEL expression that is true for the
                        groups that the rule holds for.
                      maxLength: 4096
                      minLength: 1
                      type: string
                    name:
                      description: name matches the workload of this name.
                      maxLength: 253
                      minLength: 1
                      type: string
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of name and match
                    rule: has(self.name) != has(self.match)
                  - fieldPath: .floor
                    message: must not be above hardLimit
                    rule: '!has(self.floor) || !has(self.hardLimit) || self.floor
                      <= self.hardLimit'
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              hardLimit:
                description: |-
                  hardLimit is the most replicas with which the product still works. Unset means no
                  limit, and 0 means no replicas.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              hardLimitExpression:
                description: |-
                  hardLimitExpression is a CEL expression that gives a hard limit. The lower of it and
                  hardLimit holds.
                maxLength: 4096
                type: string
              outOfBounds:
                default: Report
                description: |-
                  outOfBounds says what to do with counts that are found outside the bounds: Report them,
                  or Correct them to the nearest counts inside.
                enum:
                - Report
                - Correct
                type: string
              probe:
                description: probe asks the role's pods when a step rule reads answers
                  or answer.
                properties:
                  format:
                    default: JSON
                    description: |-
                      format is JSON, or Prometheus for its text format. Expressions see that as a map from the name
                      of a series to a list of labels and value.
                    enum:
                    - JSON
                    - Prometheus
                    type: string
                  path:
                    default: /
                    description: path may end in a query.
                    maxLength: 1024
                    pattern: ^/[A-Za-z0-9/_.~:,=+-]*(\?[A-Za-z0-9/_.~:,=+&%*-]*)?$
                    type: string
                    x-kubernetes-validations:
                    - message: must not contain ..
                      rule: '!self.contains(''..'')'
                  port:
                    anyOf:
                    - type: integer
                    - type: string
                    description: port is the number or the name of a TCP port that
                      a container of the pod declares.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a number from 1 to 65535, or the name of a
                        port
                      rule: 'type(self) == int ? self >= 1 && self <= 65535 : size(self)
                        >= 1 && size(self) <= 15'
                  scheme:
                    default: HTTP
                    description: scheme is HTTP, or HTTPS with a certificate that
                      is not verified.
                    enum:
                    - HTTP
                    - HTTPS
                    type: string
                required:
                - port
                type: object
              related:
                additionalProperties:
                  description: Owner names an object in the role's namespace. The
                    installation must list its kind, unless that is StatefulSet or
                    Deployment.
                  properties:
                    apiVersion:
                      description: apiVersion is the object's API group and version.
                      maxLength: 317
                      pattern: ^([a-z0-9][a-z0-9.-]*/)?[a-z0-9]+$
                      type: string
                    kind:
                      description: kind is the object's kind.
                      maxLength: 63
                      pattern: ^[A-Za-z][A-Za-z0-9-]*$
                      type: string
                    name:
                      description: name is the object's name.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    nameFromLabel:
                      description: nameFromLabel is the label of the workloads whose
                        value is the object's name.
                      maxLength: 317
                      minLength: 1
                      type: string
                  required:
                  - apiVersion
                  - kind
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of name and nameFromLabel
                    rule: has(self.name) != has(self.nameFromLabel)
                  - fieldPath: .kind
                    message: 'must not be Secret: Plimsoll reads none'
                    rule: self.kind != 'Secret' || self.apiVersion != 'v1'
                description: |-
                  related names other objects of the namespace, which expressions see as related.NAME. One that
                  does not exist is absent.
                maxProperties: 4
                type: object
                x-kubernetes-validations:
                - message: each name must have at most 63 characters
                  rule: self.all(name, size(name) <= 63)
              removal:
                default: Allow
                description: |-
                  removal is Allow, or Confirmed to have the guard refuse to delete a group that has replicas,
                  or to take it out of the role, unless that is confirmed, its owner is going or its pods stay.
                enum:
                - Allow
                - Confirmed
                type: string
              scaleDown:
                description: scaleDown says how a group's count may fall. Stops are
                  exempt.
                properties:
                  allow:
                    description: |-
                      allow is Always, Never, or Confirmed for only the steps that a person has confirmed with the
                      annotation plimsoll.io/confirm-scale. It defaults to Always. Under scaleDown, ViaScale is Confirmed for
                      an edit of the workload itself that leaves any replicas, as a deploy is, and Always for the rest.
                    enum:
                    - Always
                    - Never
                    - Confirmed
                    - ViaScale
                    type: string
                  interval:
                    description: |-
                      interval is the least time since any group of the role last moved in this direction, such as
                      2m. A confirmation lifts it.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration that is not negative, such as 90s,
                        2m or 24h
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+$')
                        && duration(self) >= duration('0s')
                  keepReady:
                    description: |-
                      keepReady, under scaleDown, says how many ready pods must stay in the role: its Floor, or a
                      Majority of its members. One that has left counts until a confirmation, leaveWhen or members says
                      that the product has dropped it.
                    enum:
                    - Floor
                    - Majority
                    type: string
                  leaveWhen:
                    description: |-
                      leaveWhen, under scaleDown, is a CEL expression that must be true of each pod before it leaves.
                      It sees pod and its answer, and what members and group rules see. Any pod of a Deployment may
                      go, so it must be true of them all.
                    maxLength: 4096
                    minLength: 1
                    type: string
                  maxStep:
                    description: maxStep is the most replicas that one request may
                      move. A confirmation lifts it.
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  members:
                    description: |-
                      members, with keepReady Majority, is a CEL expression over answers, related, owner and cluster.
                      It gives the number of members that the product counts now.
                    maxLength: 4096
                    minLength: 1
                    type: string
                  onlyIf:
                    description: |-
                      onlyIf holds back the step that the other rules leave, unless all of these are true. A
                      confirmation lifts it.
                    items:
                      description: Precondition must be true for a step to be taken.
                      properties:
                        message:
                          description: message is one sentence on what is the matter
                            while the rule is false. Refusals quote it.
                          maxLength: 1024
                          type: string
                        rule:
                          description: rule is a CEL expression over step, answers,
                            related, workload, autoscaler, owner and cluster.
                          maxLength: 4096
                          minLength: 1
                          type: string
                      required:
                      - rule
                      type: object
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: atomic
                  whenSettled:
                    description: |-
                      whenSettled holds a step back while any group of the role is being updated, lacks a ready
                      pod, or has one that is leaving. A confirmation lifts it.
                    type: boolean
                type: object
                x-kubernetes-validations:
                - fieldPath: .members
                  message: 'needs keepReady: Majority'
                  rule: '!has(self.members) || self.?keepReady.orValue('''') == ''Majority'''
              scaleUp:
                description: |-
                  scaleUp says how a group's count may rise. It holds back no install, no restart, no step as
                  far as a floor, no restore and no emergency.
                properties:
                  allow:
                    description: |-
                      allow is Always, Never, or Confirmed for only the steps that a person has confirmed with the
                      annotation plimsoll.io/confirm-scale. It defaults to Always. Under scaleDown, ViaScale is Confirmed for
                      an edit of the workload itself that leaves any replicas, as a deploy is, and Always for the rest.
                    enum:
                    - Always
                    - Never
                    - Confirmed
                    - ViaScale
                    type: string
                  interval:
                    description: |-
                      interval is the least time since any group of the role last moved in this direction, such as
                      2m. A confirmation lifts it.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration that is not negative, such as 90s,
                        2m or 24h
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+$')
                        && duration(self) >= duration('0s')
                  keepReady:
                    description: |-
                      keepReady, under scaleDown, says how many ready pods must stay in the role: its Floor, or a
                      Majority of its members. One that has left counts until a confirmation, leaveWhen or members says
                      that the product has dropped it.
                    enum:
                    - Floor
                    - Majority
                    type: string
                  leaveWhen:
                    description: |-
                      leaveWhen, under scaleDown, is a CEL expression that must be true of each pod before it leaves.
                      It sees pod and its answer, and what members and group rules see. Any pod of a Deployment may
                      go, so it must be true of them all.
                    maxLength: 4096
                    minLength: 1
                    type: string
                  maxStep:
                    description: maxStep is the most replicas that one request may
                      move. A confirmation lifts it.
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  members:
                    description: |-
                      members, with keepReady Majority, is a CEL expression over answers, related, owner and cluster.
                      It gives the number of members that the product counts now.
                    maxLength: 4096
                    minLength: 1
                    type: string
                  onlyIf:
                    description: |-
                      onlyIf holds back the step that the other rules leave, unless all of these are true. A
                      confirmation lifts it.
                    items:
                      description: Precondition must be true for a step to be taken.
                      properties:
                        message:
                          description: message is one sentence on what is the matter
                            while the rule is false. Refusals quote it.
                          maxLength: 1024
                          type: string
                        rule:
                          description: rule is a CEL expression over step, answers,
                            related, workload, autoscaler, owner and cluster.
                          maxLength: 4096
                          minLength: 1
                          type: string
                      required:
                      - rule
                      type: object
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: atomic
                  whenSettled:
                    description: |-
                      whenSettled holds a step back while any group of the role is being updated, lacks a ready
                      pod, or has one that is leaving. A confirmation lifts it.
                    type: boolean
                type: object
                x-kubernetes-validations:
                - fieldPath: .keepReady
                  message: is only for scaleDown, since a step up takes no pod
                  rule: '!has(self.keepReady)'
                - fieldPath: .leaveWhen
                  message: is only for scaleDown, since a step up takes no pod
                  rule: '!has(self.leaveWhen)'
                - fieldPath: .members
                  message: is only for scaleDown, since a step up takes no pod
                  rule: '!has(self.members)'
                - fieldPath: .allow
                  message: ViaScale is only for scaleDown
                  rule: '!has(self.allow) || self.allow != ''ViaScale'''
              scalerMode:
                default: PerGroup
                description: |-
                  scalerMode is PerGroup for one Scaler for each Allowed group, or PerRole for one Scaler,
                  named after the role, for their sum.
                enum:
                - PerGroup
                - PerRole
                type: string
              stopped:
                description: stopped makes Plimsoll take every group to 0, and back
                  to its earlier count once cleared.
                type: boolean
              stoppedWhen:
                description: |-
                  stoppedWhen is a CEL expression over owner and cluster that is true while the product's
                  own operator is stopping it. No autoscaler can wake the role then, and afterwards
                  Allowed groups get their earlier counts back.
                maxLength: 4096
                type: string
              workloads:
                description: workloads says which workloads of this namespace are
                  the role's groups.
                properties:
                  apiVersion:
                    default: apps/v1
                    description: apiVersion is the API group and version of the workloads.
                      Only the group tells kinds apart.
                    maxLength: 317
                    pattern: ^([a-z0-9.-]+/)?[a-z0-9]+$
                    type: string
                  counts:
                    description: |-
                      counts makes a field of each selected object the group, in place of the object's /scale. It is
                      for an operator's resource.
                    properties:
                      appliedTo:
                        description: |-
                          appliedTo is a CEL expression that gives the name of the StatefulSet or Deployment to which the operator
                          applies a count. That workload's roles then judge an edit of the count too. With runBy, it defaults to the group's name.
                        maxLength: 4096
                        type: string
                      default:
                        description: |-
                          default is the count while the field is absent. It defaults to 1. If what holds the field is
                          absent too, there is no group.
                        format: int32
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                      key:
                        description: |-
                          key is the field that tells a list's entries apart. It defaults to name. A map's entries have
                          keys of their own.
                        maxLength: 63
                        pattern: ^[\w-]+$
                        type: string
                      name:
                        description: |-
                          name is a CEL expression that gives the group's name, and so its Scaler's. It defaults to the
                          object's name, followed by a hyphen and the key if there is one.
                        maxLength: 4096
                        type: string
                      path:
                        description: |-
                          path is field names under .spec, with at most one wildcard, such as .spec.replicas,
                          .spec.nodeSets[*].count or .spec.roleGroups.*.replicas. Each entry under a wildcard is a group.
                        maxLength: 512
                        type: string
                        x-kubernetes-validations:
                        - message: must begin with .spec., as in .spec.replicas
                          rule: self.startsWith('.spec.')
                        - message: must have at most one wildcard
                          rule: self.indexOf('*') == self.lastIndexOf('*')
                        - message: must be field names, with [*] after a list or .*
                            after a map, as in .spec.nodeSets[*].count
                          rule: self.matches(r'^(\.[\w-]+(\[\*\]|\.\*)?)*\.[\w-]+$')
                      runBy:
                        description: |-
                          runBy is StatefulSet or Deployment: the workload of the group's name runs its pods. Scalers and
                          the step rules that look at pods need it.
                        enum:
                        - StatefulSet
                        - Deployment
                        type: string
                    required:
                    - path
                    type: object
                  fallback:
                    description: fallback leaves out the workloads that a product's
                      entry of the catalogue has as a group.
                    type: boolean
                  ignorable:
                    description: ignorable leaves out the objects that have the label
                      plimsoll.io/ignore.
                    type: boolean
                  kind:
                    default: StatefulSet
                    description: kind is StatefulSet, Deployment, or another kind
                      that the installation lists.
                    maxLength: 63
                    pattern: ^[A-Za-z][A-Za-z0-9-]*$
                    type: string
                  match:
                    description: match is a CEL expression over workload, autoscaler,
                      owner and cluster that narrows the selection.
                    maxLength: 4096
                    type: string
                  name:
                    description: name selects one workload.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  owner:
                    description: owner says which object expressions see as owner,
                      where the workloads have no owner reference.
                    properties:
                      apiVersion:
                        description: apiVersion is the object's API group and version.
                        maxLength: 317
                        pattern: ^([a-z0-9][a-z0-9.-]*/)?[a-z0-9]+$
                        type: string
                      kind:
                        description: kind is the object's kind.
                        maxLength: 63
                        pattern: ^[A-Za-z][A-Za-z0-9-]*$
                        type: string
                      name:
                        description: name is the object's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      nameFromLabel:
                        description: nameFromLabel is the label of the workloads whose
                          value is the object's name.
                        maxLength: 317
                        minLength: 1
                        type: string
                    required:
                    - apiVersion
                    - kind
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of name and nameFromLabel
                      rule: has(self.name) != has(self.nameFromLabel)
                    - fieldPath: .kind
                      message: 'must not be Secret: Plimsoll reads none'
                      rule: self.kind != 'Secret' || self.apiVersion != 'v1'
                  selector:
                    description: selector selects workloads by their labels.
                    properties:
                      matchExpressions:
                        description: matchExpressions is a list of label selector
                          requirements. The requirements are ANDed.
                        items:
                          description: |-
                            A label selector requirement is a selector that contains values, a key, and an operator that
                            relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
                              type: string
                            operator:
                              description: |-
                                operator represents a key's relationship to a set of values.
                                Valid operators are In, NotIn, Exists and DoesNotExist.
                              type: string
                            values:
                              description: |-
                                values is an array of string values. If the operator is In or NotIn,
                                the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                the values array must be empty. This array is replaced during a strategic
                                merge patch.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: |-
                          matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                          map is equivalent to an element of matchExpressions, whose key field is "key", the
                          operator is "In", and the values array contains only "value". The requirements are ANDed.
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                    x-kubernetes-validations:
                    - message: must not be empty
                      rule: has(self.matchLabels) && size(self.matchLabels) > 0 ||
                        has(self.matchExpressions) && size(self.matchExpressions)
                        > 0
                type: object
                x-kubernetes-validations:
                - message: set exactly one of name and selector
                  rule: has(self.name) != has(self.selector)
            required:
            - autoscaling
            - workloads
            type: object
            x-kubernetes-validations:
            - fieldPath: .floor
              message: must not be above hardLimit
              rule: '!has(self.floor) || !has(self.hardLimit) || self.floor <= self.hardLimit'
            - fieldPath: .scaleDown.keepReady
              message: Floor needs the role to have a floor or a floorExpression
              rule: '!has(self.scaleDown) || !has(self.scaleDown.keepReady) || self.scaleDown.keepReady
                != ''Floor'' || has(self.floor) && self.floor > 0 || has(self.floorExpression)
                && size(self.floorExpression) > 0'
            - fieldPath: .scaleDown.leaveWhen
              message: needs a StatefulSet or a Deployment, since of no other kind
                is it known which pods it has
              rule: '!has(self.scaleDown) || !has(self.scaleDown.leaveWhen) || (has(self.workloads.counts)
                ? self.workloads.counts.?runBy.orValue(''none'') : self.workloads.kind)
                in [''StatefulSet'', ''Deployment'']'
          status:
            default: {}
            description: status is what Plimsoll last saw of the role.
            properties:
              cluster:
                description: cluster holds the settings of the Plimsoll installation
                  that take part in decisions.
                properties:
                  maxReplicas:
                    description: maxReplicas is the cluster's cap on each group, if
                      it has one.
                    format: int32
                    type: integer
                  recoveryPeriod:
                    description: recoveryPeriod is how often the floor of an emergency
                      that has ended falls. It is set beside emergencyFloor.
                    type: string
                  scalersOff:
                    description: scalersOff is set if the installation serves no Scalers.
                    type: boolean
                  singleNode:
                    description: singleNode is what expressions see as cluster.singleNode.
                    type: boolean
                type: object
              conditions:
                description: |-
                  conditions are Ready, InBounds and Guarded, and, only while true, Stalled, BoundsConflict,
                  Contested, Stopped and Emergency.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              emergencyFloor:
                description: emergencyFloor is the temporary floor, during an emergency
                  and its recovery.
                format: int32
                type: integer
              findings:
                description: findings are the autoscalers that are aimed at the role
                  in the wrong way; the first 100.
                items:
                  description: Finding says that an autoscaler or a rollout is at
                    odds with a role.
                  properties:
                    autoscaler:
                      description: autoscaler is the HorizontalPodAutoscaler or ScaledObject.
                        It is absent for SurgeAboveLimit.
                      properties:
                        kind:
                          description: kind is HorizontalPodAutoscaler or ScaledObject.
                          type: string
                        name:
                          description: name is the autoscaler's name.
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    message:
                      description: message says what is wrong and how to fix it.
                      type: string
                    type:
                      description: type is the kind of mistake.
                      type: string
                    workload:
                      description: |-
                        workload is the group that the autoscaler reaches. It is empty when the finding is
                        about all the groups of a PerRole Scaler.
                      type: string
                  required:
                  - message
                  - type
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              floor:
                description: floor is this role's floor on the sum, with its expression
                  evaluated.
                format: int32
                type: integer
              groups:
                description: groups are the workloads that the role selects.
                items:
                  description: GroupStatus is one workload of a role, under all the
                    roles that select it.
                  properties:
                    autoscaling:
                      description: autoscaling is Forbidden if any role or group rule
                        forbids it.
                      enum:
                      - Allowed
                      - Forbidden
                      - Exempt
                      type: string
                    floor:
                      description: floor is the least that the group would be granted
                        now, given its siblings' counts.
                      format: int32
                      type: integer
                    limit:
                      description: limit is the most that the group would be granted
                        now. Unset means no limit.
                      format: int32
                      type: integer
                    name:
                      description: name is the workload's name, or that which counts.name
                        gives.
                      type: string
                    replicas:
                      description: replicas is the workload's desired count.
                      format: int32
                      type: integer
                    runBy:
                      description: runBy is the name of the workload that runs the
                        pods, for a count in an operator's resource.
                      type: string
                    scaler:
                      description: scaler is the name of the Scaler through which
                        the group is autoscaled.
                      type: string
                    spentConfirmation:
                      description: spentConfirmation is the group's confirmation,
                        if its change has been made already.
                      type: string
                  required:
                  - autoscaling
                  - floor
                  - name
                  - replicas
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              lastScaleDownTime:
                description: |-
                  lastScaleDownTime is when any group last moved down. It is kept only
                  while the role has an interval.
                format: date-time
                type: string
              lastScaleUpTime:
                description: lastScaleUpTime is to steps up what lastScaleDownTime
                  is to steps down.
                format: date-time
                type: string
              limit:
                description: limit is this role's hard limit on the sum, with its
                  expression evaluated.
                format: int32
                type: integer
              observedGeneration:
                default: -1
                description: |-
                  observedGeneration is the generation that this status describes. It starts at -1, so
                  that tools which follow kstatus wait for the first status.
                format: int64
                type: integer
              recentRefusals:
                description: recentRefusals are the ten latest distinct refusals,
                  newest first, from Scalers and the guard alike.
                items:
                  description: Refusal is a request that a role has refused, with
                    its repeats.
                  properties:
                    audited:
                      description: audited is set if the request was let through,
                        under Audit or Warn.
                      type: boolean
                    count:
                      description: count is roughly how often the same request was
                        refused.
                      format: int32
                      type: integer
                    firstTime:
                      description: firstTime is when it was first refused.
                      format: date-time
                      type: string
                    granted:
                      description: granted is the count that the bounds allowed.
                      format: int32
                      type: integer
                    group:
                      description: group is the group that the request was for. It
                        is empty for a PerRole Scaler.
                      type: string
                    lastTime:
                      description: lastTime is the latest repeat that has been recorded.
                      format: date-time
                      type: string
                    message:
                      description: message is the refusal as a sentence.
                      type: string
                    reason:
                      description: |-
                        reason names the rule that decided: Floor, HardLimit, ClusterLimit, Emergency, Stopped,
                        BoundsUnknown, WouldDeleteVolumes, Direction, Unconfirmed, MaxStep, Interval, Unsettled, KeepReady
                        or LeaveWhen.
                      type: string
                    requested:
                      description: requested is the count that was asked for.
                      format: int32
                      type: integer
                    requester:
                      description: requester is the user who asked.
                      type: string
                    traceID:
                      description: traceID identifies the trace of that repeat, if
                        it was traced.
                      type: string
                    via:
                      description: via is the way that the request took.
                      enum:
                      - Scaler
                      - Guard
                      type: string
                  required:
                  - count
                  - firstTime
                  - granted
                  - lastTime
                  - message
                  - reason
                  - requested
                  - requester
                  - via
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              replicas:
                description: replicas is the sum of the groups' desired counts.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
