---
# Source: plimsoll/templates/deployment.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: plimsoll
  namespace: plimsoll-system
  labels:
    app.kubernetes.io/name: plimsoll
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: plimsoll

---
# Source: plimsoll/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: plimsoll
  namespace: plimsoll-system
  labels:
    app.kubernetes.io/name: plimsoll

---
# Source: plimsoll/templates/certificates.yaml
# Plimsoll fills this in. It has no data here, so that an upgrade keeps the CA.
apiVersion: v1
kind: Secret
metadata:
  name: plimsoll-tls
  namespace: plimsoll-system
  labels:
    app.kubernetes.io/name: plimsoll

---
# Source: plimsoll/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    controller-gen.kubebuilder.io/version: v0.22.0
  name: ledgers.internal.plimsoll.io
spec:
  group: internal.plimsoll.io
  names:
    kind: Ledger
    listKind: LedgerList
    plural: ledgers
    singular: ledger
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Ledger is what Plimsoll must not forget about the role of the same name. It has no owner and goes by
          names, so it outlives the role's object and can be restored from a backup. Only Plimsoll writes it.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          contests:
            description: contests holds the field managers that undo Plimsoll's writes.
            items:
              description: Contest is a field manager that has undone Plimsoll's writes
                to a group.
              properties:
                backoff:
                  description: backoff is when Plimsoll may try again. It is absent
                    if the manager has let go of the count.
                  format: date-time
                  type: string
                ends:
                  description: ends is when the contest is over, if nothing else happens.
                  format: date-time
                  type: string
                generation:
                  description: generation is that of the role when the latest put-back
                    was stored.
                  format: int64
                  type: integer
                group:
                  type: string
                manager:
                  type: string
                putBacks:
                  description: putBacks is how often it has put that count back.
                  type: integer
                replicas:
                  description: replicas is the count that the manager insists on.
                  format: int32
                  type: integer
              required:
              - ends
              - group
              - manager
              - putBacks
              - replicas
              type: object
            type: array
            x-kubernetes-list-type: atomic
          direct:
            description: direct holds the reservations of writes that the guard has
              let pass.
            items:
              description: DirectWrite is a write by somebody else that has passed
                the guard, and may yet be stored.
              properties:
                counts:
                  additionalProperties:
                    format: int32
                    type: integer
                  description: counts has the new count of each group that the write
                    changes.
                  type: object
                holder:
                  description: holder names the object that is being written.
                  type: string
                resourceVersion:
                  description: resourceVersion is the version that the write would
                    replace. It is empty if the role has no group in the object yet.
                  type: string
                until:
                  description: until is when the write can no longer happen.
                  format: date-time
                  type: string
              required:
              - counts
              - holder
              - until
              type: object
            type: array
            x-kubernetes-list-type: atomic
          driven:
            description: driven holds the groups whose autoscaler a pending Helm release
              adds or removes.
            items:
              description: Driven says which autoscaler a pending Helm release gives
                a group.
              properties:
                driver:
                  description: driver is absent if the release removes the group's
                    autoscaler.
                  properties:
                    maxReplicas:
                      format: int32
                      type: integer
                    minReplicas:
                      format: int32
                      type: integer
                  required:
                  - maxReplicas
                  - minReplicas
                  type: object
                group:
                  type: string
                record:
                  description: record and user are as in a pass.
                  type: string
                until:
                  format: date-time
                  type: string
                user:
                  type: string
              required:
              - group
              - record
              - until
              - user
              type: object
            type: array
            x-kubernetes-list-type: atomic
          earlier:
            description: earlier holds the counts to come back to after a stop.
            items:
              description: EarlierCount is the count of a group while it was running.
              properties:
                generation:
                  description: generation is that of the role when it was last seen
                    stopped.
                  format: int64
                  type: integer
                holder:
                  description: holder is the object with the group's count. It is
                    told if the count is left unrestored.
                  properties:
                    apiGroup:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                  required:
                  - apiGroup
                  - kind
                  - name
                  type: object
                name:
                  type: string
                phase:
                  description: Phase says what is to become of an earlier count.
                  type: string
                replicas:
                  format: int32
                  type: integer
                stop:
                  description: stop is the kind of stop after which the count is to
                    be restored. It is empty while the group runs.
                  type: string
              required:
              - name
              - replicas
              type: object
            type: array
            x-kubernetes-list-type: atomic
          emergency:
            description: Emergency is the latest emergency floor.
            properties:
              ended:
                description: ended is when the emergency was taken out of the role.
                format: date-time
                type: string
              replicas:
                format: int32
                type: integer
            required:
            - replicas
            type: object
          format:
            description: format is 2, or absent in a ledger that an earlier release
              wrote.
            format: int32
            type: integer
          groups:
            description: groups is the role as the latest reservation saw it, with
              the reservations of Plimsoll's own writes.
            items:
              description: Version is one version of the object that holds a group.
              properties:
                name:
                  type: string
                reserved:
                  description: |-
                    reserved are counts that Plimsoll may yet write over this version. They mean nothing once
                    the object has another.
                  items:
                    format: int32
                    type: integer
                  type: array
                  x-kubernetes-list-type: atomic
                resourceVersion:
                  type: string
                uid:
                  description: |-
                    UID is a type that holds unique ID values, including UUIDs.  Because we
                    don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                    intent and helps make sure that UIDs and names do not get conflated.
                  type: string
              required:
              - name
              - resourceVersion
              - uid
              type: object
            type: array
            x-kubernetes-list-type: atomic
          ignoredAuditUntil:
            description: |-
              ignoredAuditUntil is a break-glass time that was too far ahead when it was set. It
              stays ignored as it draws near.
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          lastDown:
            description: lastDown is when any group last moved down.
            format: date-time
            type: string
          lastUp:
            description: lastUp is when any group last moved up.
            format: date-time
            type: string
          lone:
            description: lone is set while the role's only object may be raised with
              no reservation.
            properties:
              uid:
                description: |-
                  UID is a type that holds unique ID values, including UUIDs.  Because we
                  don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                  intent and helps make sure that UIDs and names do not get conflated.
                type: string
              until:
                description: until is set once its writes must be reserved again.
                  It is when the last that was not can no longer happen.
                format: date-time
                type: string
            required:
            - uid
            type: object
          metadata:
            type: object
          passes:
            description: passes holds the whole changes that the role has judged,
              and whose writes are still to come.
            items:
              description: 'Pass is a whole change: that of a Helm release, or an
                edit of an operator''s resource.'
              properties:
                record:
                  type: string
                release:
                  description: |-
                    release is the Helm release, as NAMESPACE/NAME. record is the Secret that it was judged by, which an uninstall has none of.
                    user is the one who may carry it out.
                  type: string
                resource:
                  description: resource is the operator's resource. Anybody may carry
                    its edit out.
                  properties:
                    apiGroup:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                  required:
                  - apiGroup
                  - kind
                  - name
                  type: object
                steps:
                  items:
                    description: Step is what a whole change does to one group.
                    properties:
                      confirmed:
                        description: confirmed is set if the step took a confirmation.
                        type: boolean
                      counts:
                        description: counts and key say where the operator's resource
                          declares the count. The step holds only while that says
                          so.
                        properties:
                          default:
                            format: int32
                            type: integer
                          key:
                            type: string
                          path:
                            type: string
                        required:
                        - default
                        - path
                        type: object
                      from:
                        format: int32
                        type: integer
                      group:
                        type: string
                      key:
                        type: string
                      removes:
                        description: removes is the UID of the object, if the group
                          is deleted or leaves the role.
                        type: string
                      to:
                        format: int32
                        type: integer
                    required:
                    - from
                    - group
                    - to
                    type: object
                  type: array
                  x-kubernetes-list-type: atomic
                until:
                  format: date-time
                  type: string
                user:
                  type: string
              required:
              - steps
              - until
              type: object
            type: array
            x-kubernetes-list-type: atomic
          releases:
            description: releases holds what Helm has lately rendered for the role's
              groups.
            items:
              description: Release is what one Helm release has rendered for the role's
                groups.
              properties:
                deployed:
                  items:
                    description: Rendered is a group in a manifest.
                    properties:
                      group:
                        type: string
                      replicas:
                        description: replicas is absent if the manifest has no count.
                        format: int32
                        type: integer
                    required:
                    - group
                    type: object
                  type: array
                  x-kubernetes-list-type: atomic
                failed:
                  description: failed is set if that revision failed. deployed is
                    then what the last deployed one rendered, if that is known. An
                    upgrade starts from there.
                  type: boolean
                latest:
                  items:
                    description: Rendered is a group in a manifest.
                    properties:
                      group:
                        type: string
                      replicas:
                        description: replicas is absent if the manifest has no count.
                        format: int32
                        type: integer
                    required:
                    - group
                    type: object
                  type: array
                  x-kubernetes-list-type: atomic
                name:
                  description: name is the release's, as NAMESPACE/NAME.
                  type: string
                revision:
                  description: revision is the latest that has ended, and latest what
                    that rendered. A rollback starts from there.
                  type: integer
              required:
              - name
              - revision
              type: object
            type: array
            x-kubernetes-list-type: atomic
          roleGone:
            description: roleGone is since when there has been no role of the ledger's
              name.
            format: date-time
            type: string
          seen:
            description: seen holds each group as it was last seen, if a step rule
              needs that.
            items:
              description: Seen is a group as it was last seen, with what step rules
                remember of it.
              properties:
                firstOrdinal:
                  description: firstOrdinal is a StatefulSet's spec.ordinals.start.
                  format: int32
                  type: integer
                gone:
                  description: gone is set while the group is not in the role.
                  type: boolean
                granted:
                  description: Granted is a step that may be about to be taken, and
                    whose leaving members the product has dropped.
                  properties:
                    confirmed:
                      description: confirmed is set if a person vouches for that,
                        and for the members that left before.
                      type: boolean
                    to:
                      format: int32
                      type: integer
                  required:
                  - to
                  type: object
                last:
                  description: last is the count that the group had before it went
                    to 0, until it has come back.
                  format: int32
                  type: integer
                members:
                  description: 'members is how many members the product is taken to
                    count in the group, under keepReady: Majority.'
                  format: int32
                  type: integer
                name:
                  type: string
                orphaned:
                  description: orphaned is the UID of the workload whose deletion
                    leaves the group's pods.
                  type: string
                replicas:
                  format: int32
                  type: integer
                surplus:
                  description: surplus is how many pods have yet to leave after a
                    step down.
                  format: int32
                  type: integer
                unfinished:
                  description: StepUp is a step up whose replicas have not all been
                    ready.
                  properties:
                    from:
                      description: from is the count before it, and members what the
                        product counted then.
                      format: int32
                      type: integer
                    members:
                      format: int32
                      type: integer
                    ready:
                      description: ready is the most pods that have been ready since.
                      format: int32
                      type: integer
                  required:
                  - from
                  - ready
                  type: object
              required:
              - name
              - replicas
              type: object
            type: array
            x-kubernetes-list-type: atomic
          spent:
            description: spent holds the confirmations whose change has been made.
            items:
              description: Spent is a confirmation whose change has been made.
              properties:
                group:
                  type: string
                unless:
                  description: |-
                    unless is set for a removal that the guard has let pass. The confirmation is not spent while
                    the object with this UID is still in the role.
                  type: string
                value:
                  description: value is the confirmation, such as 5-to-3.
                  type: string
              required:
              - group
              - value
              type: object
            type: array
            x-kubernetes-list-type: atomic
        type: object
        x-kubernetes-validations:
        - message: a later release of Plimsoll has written this ledger, and this write
            would drop what it stored; finish the upgrade, or roll the chart back
            too
          rule: has(self.format) || !has(oldSelf.format)
    served: true
    storage: true

---
# Source: plimsoll/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    controller-gen.kubebuilder.io/version: v0.22.0
  name: scalerrecords.internal.plimsoll.io
spec:
  group: internal.plimsoll.io
  names:
    kind: ScalerRecord
    listKind: ScalerRecordList
    plural: scalerrecords
    singular: scalerrecord
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ScalerRecord is the stored form of the Scaler of the same name.
          Only Plimsoll writes it.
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
          limited:
            description: Limited is the ScalingLimited condition, with the bounds
              that it was set under.
            properties:
              active:
                type: boolean
              floor:
                format: int32
                type: integer
              limit:
                format: int32
                type: integer
              since:
                format: date-time
                type: string
            required:
            - active
            - floor
            - limit
            - since
            type: object
          metadata:
            type: object
          observed:
            description: observed is written by the leader.
            properties:
              conditions:
                description: conditions are Ready and ScalingLimited.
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
              desiredReplicas:
                description: desiredReplicas is the workloads' desired count.
                format: int32
                type: integer
              floor:
                description: floor is the least that a request would be granted now.
                format: int32
                type: integer
              lastRefusal:
                description: lastRefusal is the latest request that got another count
                  than it asked for.
                properties:
                  count:
                    description: count is roughly how often the same request was refused.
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
                    description: traceID identifies the trace of that repeat, if it
                      was traced.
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
                type: object
              limit:
                description: limit is the most that a request would be granted now.
                  Unset means no limit.
                format: int32
                type: integer
              replicas:
                description: replicas is the number of pods that the workloads report.
                format: int32
                type: integer
              selector:
                description: selector selects the workloads' pods.
                type: string
            required:
            - desiredReplicas
            - floor
            - replicas
            type: object
          perRole:
            description: perRole is set when the Scaler stands for the role of its
              name, not for a workload.
            type: boolean
          refusal:
            description: refusal and limited are written by the replica that answered
              a request.
            properties:
              count:
                description: count is roughly how often the same request was refused.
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
                description: traceID identifies the trace of that repeat, if it was
                  traced.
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
            type: object
          roles:
            items:
              type: string
            type: array
            x-kubernetes-list-type: atomic
          targetRefs:
            items:
              description: TargetReference names a workload in the Scaler's namespace.
              properties:
                apiVersion:
                  description: apiVersion is the workload's API group and version.
                  type: string
                field:
                  description: field is where the object has the count, if that is
                    not written through /scale.
                  type: string
                kind:
                  description: kind is the workload's kind.
                  type: string
                name:
                  description: name is the workload's name.
                  type: string
                runBy:
                  description: runBy is then the workload that runs the pods, such
                    as StatefulSet/logs-es-hot.
                  type: string
                uid:
                  description: uid is the workload's UID.
                  type: string
              required:
              - apiVersion
              - kind
              - name
              - uid
              type: object
            minItems: 1
            type: array
            x-kubernetes-list-type: atomic
        required:
        - observed
        - roles
        - targetRefs
        type: object
    served: true
    storage: true

---
# Source: plimsoll/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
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

---
# Source: plimsoll/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    controller-gen.kubebuilder.io/version: v0.22.0
  name: scalingroletemplates.plimsoll.io
spec:
  group: plimsoll.io
  names:
    categories:
    - plimsoll
    kind: ScalingRoleTemplate
    listKind: ScalingRoleTemplateList
    plural: scalingroletemplates
    singular: scalingroletemplate
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.role.autoscaling
      name: Autoscaling
      type: string
    - jsonPath: .status.roles
      name: Roles
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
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
          ScalingRoleTemplate keeps one ScalingRole for each installation of a product in the
          cluster, named <instance>-<template>.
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
            description: spec says where to look for installations, and which role
              each gets.
            properties:
              enforceIn:
                description: enforceIn limits the role's enforcement to some namespaces.
                  The roles elsewhere are under Audit.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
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
              instanceLabel:
                default: app.kubernetes.io/instance
                description: |-
                  instanceLabel is the workload label whose value tells installations apart. A workload
                  without it is an installation of its own.
                maxLength: 317
                pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                type: string
              namespaceSelector:
                description: namespaceSelector limits the template to some namespaces.
                  Unset means all.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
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
              role:
                description: role is the spec of each generated role. Its workloads
                  are narrowed to the installation.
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
                    description: emergency raises the role at once to a temporary
                      floor, which fades once it is removed.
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
                    description: exemptUsers lists the users for whom the role is
                      under Audit, such as a downscaler's ServiceAccount.
                    items:
                      maxLength: 256
                      pattern: ^[^\n]+$
                      type: string
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: set
                  explanation:
                    description: explanation is one sentence on why the bounds are
                      what they are. Refusals quote it.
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
                    description: floorExpression is a CEL expression that gives a
                      floor. The higher of it and floor holds.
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
                          description: explanation is quoted in place of the role's
                            when this rule decides.
                          maxLength: 1024
                          type: string
                        floor:
                          description: floor is the least number of replicas with
                            which the product still works.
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
                          description: match is a CEL expression that is true for
                            the groups that the rule holds for.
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
                    description: probe asks the role's pods when a step rule reads
                      answers or answer.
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
                        description: port is the number or the name of a TCP port
                          that a container of the pod declares.
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a number from 1 to 65535, or the name of
                            a port
                          rule: 'type(self) == int ? self >= 1 && self <= 65535 :
                            size(self) >= 1 && size(self) <= 15'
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
                      description: Owner names an object in the role's namespace.
                        The installation must list its kind, unless that is StatefulSet
                        or Deployment.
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
                          description: nameFromLabel is the label of the workloads
                            whose value is the object's name.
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
                    description: scaleDown says how a group's count may fall. Stops
                      are exempt.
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
                        - message: must be a duration that is not negative, such as
                            90s, 2m or 24h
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
                        description: maxStep is the most replicas that one request
                          may move. A confirmation lifts it.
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
                          description: Precondition must be true for a step to be
                            taken.
                          properties:
                            message:
                              description: message is one sentence on what is the
                                matter while the rule is false. Refusals quote it.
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
                      rule: '!has(self.members) || self.?keepReady.orValue('''') ==
                        ''Majority'''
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
                        - message: must be a duration that is not negative, such as
                            90s, 2m or 24h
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
                        description: maxStep is the most replicas that one request
                          may move. A confirmation lifts it.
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
                          description: Precondition must be true for a step to be
                            taken.
                          properties:
                            message:
                              description: message is one sentence on what is the
                                matter while the rule is false. Refusals quote it.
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
                    description: stopped makes Plimsoll take every group to 0, and
                      back to its earlier count once cleared.
                    type: boolean
                  stoppedWhen:
                    description: |-
                      stoppedWhen is a CEL expression over owner and cluster that is true while the product's
                      own operator is stopping it. No autoscaler can wake the role then, and afterwards
                      Allowed groups get their earlier counts back.
                    maxLength: 4096
                    type: string
                  workloads:
                    description: workloads says which workloads of this namespace
                      are the role's groups.
                    properties:
                      apiVersion:
                        default: apps/v1
                        description: apiVersion is the API group and version of the
                          workloads. Only the group tells kinds apart.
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
                            - message: must be field names, with [*] after a list
                                or .* after a map, as in .spec.nodeSets[*].count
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
                        description: ignorable leaves out the objects that have the
                          label plimsoll.io/ignore.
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
                            description: apiVersion is the object's API group and
                              version.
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
                            description: nameFromLabel is the label of the workloads
                              whose value is the object's name.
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
                          rule: has(self.matchLabels) && size(self.matchLabels) >
                            0 || has(self.matchExpressions) && size(self.matchExpressions)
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
                  rule: '!has(self.floor) || !has(self.hardLimit) || self.floor <=
                    self.hardLimit'
                - fieldPath: .scaleDown.keepReady
                  message: Floor needs the role to have a floor or a floorExpression
                  rule: '!has(self.scaleDown) || !has(self.scaleDown.keepReady) ||
                    self.scaleDown.keepReady != ''Floor'' || has(self.floor) && self.floor
                    > 0 || has(self.floorExpression) && size(self.floorExpression)
                    > 0'
                - fieldPath: .scaleDown.leaveWhen
                  message: needs a StatefulSet or a Deployment, since of no other
                    kind is it known which pods it has
                  rule: '!has(self.scaleDown) || !has(self.scaleDown.leaveWhen) ||
                    (has(self.workloads.counts) ? self.workloads.counts.?runBy.orValue(''none'')
                    : self.workloads.kind) in [''StatefulSet'', ''Deployment'']'
            required:
            - role
            type: object
          status:
            default: {}
            description: status counts the generated roles.
            properties:
              conditions:
                description: conditions are Ready and, only while true, Stalled.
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
              notReady:
                description: notReady names the first 50 of the others, as namespace/name.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                default: -1
                description: |-
                  observedGeneration is the generation that this status describes. It starts at -1, so
                  that tools which follow kstatus wait for the first status.
                format: int64
                type: integer
              readyRoles:
                description: readyRoles is the number of those roles that are up to
                  date and Ready.
                format: int32
                type: integer
              roles:
                description: roles is the number of installations found, each of which
                  gets a role.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}

---
# Source: plimsoll/templates/rbac-users.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll:view
  labels:
    app.kubernetes.io/name: plimsoll
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [plimsoll.io]
    resources: [scalingroles]
    verbs: [get, list, watch]
  # kubectl plimsoll works out its answers from the same state as the server.
  - apiGroups: [internal.plimsoll.io]
    resources: [ledgers, scalerrecords]
    verbs: [get, list]
  - apiGroups: [autoscaling.plimsoll.io]
    resources: [scalers, scalers/scale]
    verbs: [get, list, watch]

---
# Source: plimsoll/templates/rbac-users.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll:edit
  labels:
    app.kubernetes.io/name: plimsoll
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [autoscaling.plimsoll.io]
    resources: [scalers/scale]
    verbs: [update, patch]

---
# Source: plimsoll/templates/rbac-users.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll:admin
  labels:
    app.kubernetes.io/name: plimsoll
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [plimsoll.io]
    resources: [scalingroles]
    verbs: [create, update, patch, delete, deletecollection]

---
# Source: plimsoll/templates/rbac-users.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll:metrics
  labels:
    app.kubernetes.io/name: plimsoll
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]

---
# Source: plimsoll/templates/rbac-users.yaml
# Bind this to those on call. It allows kubectl plimsoll break-glass, on generated roles too.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll:break-glass
  labels:
    app.kubernetes.io/name: plimsoll
rules:
  - apiGroups: [plimsoll.io]
    resources: [scalingroles]
    verbs: [get, list, patch, break-glass]

---
# Source: plimsoll/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll
  labels:
    app.kubernetes.io/name: plimsoll
rules:
  # Workloads are read, and written through /scale alone. Counts need a patch of their resource,
  # and a role's author needs update on it, as Plimsoll is of the roles that it generates.
  - apiGroups: ["apps"]
    resources: [statefulsets]
    verbs: [get, list, watch]
  - apiGroups: ["apps"]
    resources: [statefulsets/scale]
    verbs: [update, patch]
  - apiGroups: ["apps"]
    resources: [deployments]
    verbs: [get, list, watch]
  - apiGroups: ["apps"]
    resources: [deployments/scale]
    verbs: [update, patch]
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
    verbs: [list, watch, patch]
  - apiGroups: [keda.sh]
    resources: [scaledobjects]
    verbs: [get, list, watch, patch]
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
    verbs: [get, update]
  # Injecting the CA.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1alpha1.autoscaling.plimsoll.io]
    verbs: [list, watch, update]

---
# Source: plimsoll/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: plimsoll
  labels:
    app.kubernetes.io/name: plimsoll
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "plimsoll"}
subjects:
  - {kind: ServiceAccount, namespace: plimsoll-system, name: plimsoll}

---
# Source: plimsoll/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: plimsoll:auth-delegator
  labels:
    app.kubernetes.io/name: plimsoll
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:auth-delegator"}
subjects:
  - {kind: ServiceAccount, namespace: plimsoll-system, name: plimsoll}

---
# Source: plimsoll/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: plimsoll
  namespace: plimsoll-system
  labels:
    app.kubernetes.io/name: plimsoll
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [plimsoll-tls]
    verbs: [list, watch, update]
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

---
# Source: plimsoll/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: plimsoll
  namespace: plimsoll-system
  labels:
    app.kubernetes.io/name: plimsoll
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "plimsoll"}
subjects:
  - {kind: ServiceAccount, namespace: plimsoll-system, name: plimsoll}

---
# Source: plimsoll/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: plimsoll:auth-reader
  namespace: kube-system
  labels:
    app.kubernetes.io/name: plimsoll
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "extension-apiserver-authentication-reader"}
subjects:
  - {kind: ServiceAccount, namespace: plimsoll-system, name: plimsoll}

---
# Source: plimsoll/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: plimsoll
  namespace: plimsoll-system
  labels:
    app.kubernetes.io/name: plimsoll
spec:
  selector:
    app.kubernetes.io/name: plimsoll
  ports:
    - name: https
      port: 443
      targetPort: https

---
# Source: plimsoll/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: plimsoll
  namespace: plimsoll-system
  labels:
    app.kubernetes.io/name: plimsoll
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: plimsoll
  template:
    metadata:
      labels:
        app.kubernetes.io/name: plimsoll
    spec:
      serviceAccountName: plimsoll
      priorityClassName: "system-cluster-critical"
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      terminationGracePeriodSeconds: 40
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: plimsoll
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: plimsoll
      containers:
        - name: plimsoll
          image: "plimsoll:0.3.0"
          imagePullPolicy: IfNotPresent
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 100m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          args:
            - --namespace=plimsoll-system
            - --secure-port=8443
            - --cert-dir=/run/plimsoll
            - --cert-secret=plimsoll-tls
            - --issue-certs
            - --webhook-configuration=plimsoll
            - --shutdown-delay-duration=10s
            - --topology=auto
            - --max-replicas=0
            - --recovery-period=1m
            - "--autoscaler-users=system:serviceaccount:kube-system:horizontal-pod-autoscaler,system:serviceaccount:keda:keda-operator,system:vpa-recommender,system:kube-controller-manager"
          ports:
            - name: https
              containerPort: 8443
          startupProbe:
            httpGet: {scheme: HTTPS, port: https, path: /livez}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /livez}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /readyz}
            periodSeconds: 2
            timeoutSeconds: 5
          volumeMounts:
            - name: certificate
              mountPath: /run/plimsoll
      volumes:
        - name: certificate
          emptyDir:
            medium: Memory
            sizeLimit: 1Mi

---
# Source: plimsoll/templates/service.yaml
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1alpha1.autoscaling.plimsoll.io
  labels:
    app.kubernetes.io/name: plimsoll
spec:
  group: autoscaling.plimsoll.io
  version: v1alpha1
  groupPriorityMinimum: 1000
  versionPriority: 10
  service:
    namespace: plimsoll-system
    name: plimsoll
    port: 443

---
# Source: plimsoll/templates/guard.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: plimsoll
  labels:
    app.kubernetes.io/name: plimsoll
  annotations:
    plimsoll.io/ca-secret: plimsoll-tls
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
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 3
    clientConfig:
      service:
        namespace: plimsoll-system
        name: plimsoll
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["plimsoll-system","kube-system"]

---
# Source: plimsoll/templates/guard.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: plimsoll
  labels:
    app.kubernetes.io/name: plimsoll
  annotations:
    plimsoll.io/ca-secret: plimsoll-tls
    plimsoll.io/when-down: Hold
webhooks:
  - name: statefulsets.apps.open.plimsoll.io
    failurePolicy: Ignore
    rules:
      - apiGroups: ["apps"]
        apiVersions: ["v1"]
        resources: [statefulsets, statefulsets/scale]
        operations: [CREATE, UPDATE, DELETE]
        scope: Namespaced
    matchConditions:
      - name: not-plimsoll
        expression: request.userInfo.username != 'system:serviceaccount:plimsoll-system:plimsoll'
      # Deleting a namespace must not wait for Plimsoll.
      - name: not-a-namespace-being-emptied
        expression: >-
          request.operation != 'DELETE' ||
          !(request.userInfo.username in ['system:serviceaccount:kube-system:namespace-controller', 'system:kube-controller-manager'])
      - name: not-being-deleted-already
        expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
      # A count of 0 may be left out, as it is in a Scale, where it may also stand for one that is absent.
      # The two annotations change with every rollout.
      - name: count-or-membership-changes
        expression: >-
          object == null || oldObject == null || (request.kind.kind == 'Scale'
          ? object.?spec.?replicas.orValue(0) != oldObject.?spec.?replicas.orValue(0)
          : object[?'spec'][?'replicas'].orValue(0) != oldObject[?'spec'][?'replicas'].orValue(0) ||
          object.?spec.?template.?metadata.?labels != oldObject.?spec.?template.?metadata.?labels ||
          object.?spec.?ordinals != oldObject.?spec.?ordinals ||
          object.metadata.?labels != oldObject.metadata.?labels ||
          object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences ||
          [[object, oldObject], [oldObject, object]].exists(pair, pair[0].metadata.?annotations.orValue({}).exists(key,
          !(key in ['kubectl.kubernetes.io/last-applied-configuration', 'deployment.kubernetes.io/revision']) &&
          pair[0].metadata.annotations[?key] != pair[1].metadata.?annotations[?key])))
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 3
    clientConfig:
      service:
        namespace: plimsoll-system
        name: plimsoll
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["plimsoll-system","kube-system"]
  - name: deployments.apps.open.plimsoll.io
    failurePolicy: Ignore
    rules:
      - apiGroups: ["apps"]
        apiVersions: ["v1"]
        resources: [deployments, deployments/scale]
        operations: [CREATE, UPDATE, DELETE]
        scope: Namespaced
    matchConditions:
      - name: not-plimsoll
        expression: request.userInfo.username != 'system:serviceaccount:plimsoll-system:plimsoll'
      # Deleting a namespace must not wait for Plimsoll.
      - name: not-a-namespace-being-emptied
        expression: >-
          request.operation != 'DELETE' ||
          !(request.userInfo.username in ['system:serviceaccount:kube-system:namespace-controller', 'system:kube-controller-manager'])
      - name: not-being-deleted-already
        expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
      # A count of 0 may be left out, as it is in a Scale, where it may also stand for one that is absent.
      # The two annotations change with every rollout.
      - name: count-or-membership-changes
        expression: >-
          object == null || oldObject == null || (request.kind.kind == 'Scale'
          ? object.?spec.?replicas.orValue(0) != oldObject.?spec.?replicas.orValue(0)
          : object[?'spec'][?'replicas'].orValue(0) != oldObject[?'spec'][?'replicas'].orValue(0) ||
          object.?spec.?template.?metadata.?labels != oldObject.?spec.?template.?metadata.?labels ||
          object.metadata.?labels != oldObject.metadata.?labels ||
          object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences ||
          [[object, oldObject], [oldObject, object]].exists(pair, pair[0].metadata.?annotations.orValue({}).exists(key,
          !(key in ['kubectl.kubernetes.io/last-applied-configuration', 'deployment.kubernetes.io/revision']) &&
          pair[0].metadata.annotations[?key] != pair[1].metadata.?annotations[?key])))
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 3
    clientConfig:
      service:
        namespace: plimsoll-system
        name: plimsoll
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["plimsoll-system","kube-system"]
  - name: roles-and-autoscalers.plimsoll.io
    failurePolicy: Ignore
    rules:
      - {apiGroups: [plimsoll.io], apiVersions: [v1alpha1], resources: [scalingroles, scalingroletemplates], operations: [CREATE, UPDATE], scope: "*"}
      - {apiGroups: [autoscaling], apiVersions: [v2], resources: [horizontalpodautoscalers], operations: [CREATE, UPDATE], scope: Namespaced}
      - {apiGroups: [keda.sh], apiVersions: [v1alpha1], resources: [scaledobjects], operations: [CREATE, UPDATE], scope: Namespaced}
    matchConditions:
      - name: not-plimsoll
        expression: request.userInfo.username != 'system:serviceaccount:plimsoll-system:plimsoll'
      - name: spec-pause-or-break-glass-changes
        expression: >-
          oldObject == null || object.?spec != oldObject.?spec ||
          ['autoscaling.keda.sh/paused', 'autoscaling.keda.sh/paused-replicas', 'plimsoll.io/audit-until'].exists(key,
          object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 3
    clientConfig:
      service:
        namespace: plimsoll-system
        name: plimsoll
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["plimsoll-system","kube-system"]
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
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 3
    clientConfig:
      service:
        namespace: plimsoll-system
        name: plimsoll
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["plimsoll-system","kube-system"]
  # By this dry run the leader finds out whether kube-apiserver can call the guard.
  - name: probe.plimsoll.io
    failurePolicy: Fail
    rules:
      - {apiGroups: [internal.plimsoll.io], apiVersions: [v1alpha1], resources: [ledgers], operations: [CREATE], scope: Namespaced}
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: "plimsoll-system"}
    matchConditions:
      - name: the-probe
        expression: request.dryRun && object.metadata.name == 'probe.plimsoll.io'
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: 1
    clientConfig:
      service:
        namespace: plimsoll-system
        name: plimsoll
        port: 443

---
# Source: plimsoll/templates/flowcontrol.yaml
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: plimsoll
  labels:
    app.kubernetes.io/name: plimsoll
spec:
  matchingPrecedence: 950
  priorityLevelConfiguration:
    name: plimsoll
  distinguisherMethod:
    type: ByNamespace
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {namespace: plimsoll-system, name: plimsoll}
      resourceRules:
        - {verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}
      nonResourceRules:
        - {verbs: ["*"], nonResourceURLs: ["*"]}

---
# Source: plimsoll/templates/flowcontrol.yaml
# A request to a Scaler holds a seat in kube-apiserver while Plimsoll makes requests of its
# own. With a level to itself, Plimsoll never waits for the seats of those who wait for it.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: plimsoll
  labels:
    app.kubernetes.io/name: plimsoll
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 20
    lendablePercent: 0
    limitResponse:
      type: Queue
      queuing: {queues: 64, handSize: 6, queueLengthLimit: 50}

---
# Source: plimsoll/templates/policies.yaml
# A role makes Plimsoll write /scale, or with counts the resource itself, so its author must be allowed to do that too.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: plimsoll-role-authors
  labels:
    app.kubernetes.io/name: plimsoll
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
    - name: onlyBreakGlass
      expression: >-
        object != null && oldObject != null && object.spec == oldObject.spec &&
        object.metadata.?labels == oldObject.metadata.?labels && object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        [[object, oldObject], [oldObject, object]].all(pair, pair[0].metadata.?annotations.orValue({}).all(key,
        key == 'plimsoll.io/audit-until' || pair[0].metadata.annotations[?key] == pair[1].metadata.?annotations[?key]))
    - name: mayBreakGlass
      expression: authorizer.requestResource.check('break-glass').allowed()
    - name: group
      expression: "variables.workloads.apiVersion.contains('/') ? variables.workloads.apiVersion.split('/')[0] : ''"
    - name: subresource
      expression: "has(variables.workloads.counts) ? '' : 'scale'"
    - name: suffix
      expression: "has(variables.workloads.counts) ? '' : '/scale'"
    # A kind that is not listed yet needs the right on every resource of its group.
    - name: resource
      expression: >-
        {"apps/Deployment":"deployments","apps/StatefulSet":"statefulsets"}[?(variables.group + '/' + variables.workloads.kind)].orValue('*')
    # Plimsoll writes the roles of templates, whose authors have been checked. A stop reads nothing new.
    - name: exempt
      expression: >-
        request.userInfo.username == 'system:serviceaccount:plimsoll-system:plimsoll' ||
        oldObject != null && [[object, oldObject], [oldObject, object]].all(pair, dyn(pair[0].spec).all(key,
        key in ['stopped', 'emergency'] || dyn(pair[0].spec)[?key] == dyn(pair[1].spec)[?key]))
    - name: probes
      expression: has(object.spec.probe)
    # The API group and the resource of each related object.
    - name: related
      expression: >-
        (has(object.spec.related) ? object.spec.related.map(name, object.spec.related[name]) : [])
        .map(r, [r.apiVersion.contains('/') ? r.apiVersion.split('/')[0] : '', string(r.kind)])
        .map(r, [r[0], {"apps/Deployment":"deployments","apps/StatefulSet":"statefulsets"}[?(r[0] + '/' + r[1])].orValue('*')])
  validations:
    - reason: Forbidden
      expression: >-
        !variables.probes || variables.exempt ||
        authorizer.group('').resource('pods').subresource('proxy').namespace(request.namespace).check('get').allowed()
      message: a probe needs its author to have get on pods/proxy
    - reason: Forbidden
      expression: >-
        size(variables.related) <= 0 || variables.exempt ||
        authorizer.group(variables.related[0][0]).resource(variables.related[0][1]).namespace(request.namespace).check('get').allowed()
      message: >-
        related needs its author to have get on each of its kinds. A kind that the chart's extraKinds
        does not list with its kind needs that on every resource of its API group
    - reason: Forbidden
      expression: >-
        size(variables.related) <= 1 || variables.exempt ||
        authorizer.group(variables.related[1][0]).resource(variables.related[1][1]).namespace(request.namespace).check('get').allowed()
      message: >-
        related needs its author to have get on each of its kinds. A kind that the chart's extraKinds
        does not list with its kind needs that on every resource of its API group
    - reason: Forbidden
      expression: >-
        size(variables.related) <= 2 || variables.exempt ||
        authorizer.group(variables.related[2][0]).resource(variables.related[2][1]).namespace(request.namespace).check('get').allowed()
      message: >-
        related needs its author to have get on each of its kinds. A kind that the chart's extraKinds
        does not list with its kind needs that on every resource of its API group
    - reason: Forbidden
      expression: >-
        size(variables.related) <= 3 || variables.exempt ||
        authorizer.group(variables.related[3][0]).resource(variables.related[3][1]).namespace(request.namespace).check('get').allowed()
      message: >-
        related needs its author to have get on each of its kinds. A kind that the chart's extraKinds
        does not list with its kind needs that on every resource of its API group
    - reason: Forbidden
      expression: >-
        variables.onlyBreakGlass && variables.mayBreakGlass ||
        authorizer.group(variables.group).resource(variables.resource).subresource(variables.subresource)
        .namespace(request.namespace).name(variables.workloads.?name.orValue('')).check('update').allowed()
      messageExpression: >-
        'writing this ScalingRole needs update on ' + variables.resource + variables.suffix + ' in API group "' + variables.group + '"'

---
# Source: plimsoll/templates/policies.yaml
# A template makes Plimsoll write roles, so its author must be allowed to write them too,
# wherever it can reach. Only a namespace's name is fixed: any other label may come to be on any
# namespace, so a selector that names none reaches all.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: plimsoll-template-authors
  labels:
    app.kubernetes.io/name: plimsoll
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
    - name: group
      expression: "variables.workloads.apiVersion.contains('/') ? variables.workloads.apiVersion.split('/')[0] : ''"
    - name: subresource
      expression: "has(variables.workloads.counts) ? '' : 'scale'"
    - name: suffix
      expression: "has(variables.workloads.counts) ? '' : '/scale'"
    # A kind that is not listed yet needs the right on every resource of its group.
    - name: resource
      expression: >-
        {"apps/Deployment":"deployments","apps/StatefulSet":"statefulsets"}[?(variables.group + '/' + variables.workloads.kind)].orValue('*')
    # Plimsoll writes the roles of templates, whose authors have been checked. A stop reads nothing new.
    - name: exempt
      expression: >-
        request.userInfo.username == 'system:serviceaccount:plimsoll-system:plimsoll' ||
        oldObject != null && [[object, oldObject], [oldObject, object]].all(pair, dyn(pair[0].spec).all(key,
        key in ['stopped', 'emergency'] || dyn(pair[0].spec)[?key] == dyn(pair[1].spec)[?key]))
    - name: probes
      expression: has(object.spec.role.probe)
    # The API group and the resource of each related object.
    - name: related
      expression: >-
        (has(object.spec.role.related) ? object.spec.role.related.map(name, object.spec.role.related[name]) : [])
        .map(r, [r.apiVersion.contains('/') ? r.apiVersion.split('/')[0] : '', string(r.kind)])
        .map(r, [r[0], {"apps/Deployment":"deployments","apps/StatefulSet":"statefulsets"}[?(r[0] + '/' + r[1])].orValue('*')])
    # All of a selector's requirements must hold, so any one that names namespaces bounds it.
    - name: named
      expression: >-
        object.spec.?namespaceSelector.?matchLabels[?'kubernetes.io/metadata.name'].optMap(name, dyn([name])).orValue(
        object.spec.?namespaceSelector.?matchExpressions.orValue([])
        .filter(e, e.key == 'kubernetes.io/metadata.name' && e.operator == 'In')[?0].?values.orValue([]))
    - name: everywhere
      expression: >-
        authorizer.group('plimsoll.io').resource('scalingroles').namespace('').check('create').allowed() &&
        authorizer.group(variables.group).resource(variables.resource).subresource(variables.subresource)
        .namespace('').name(variables.workloads.?name.orValue('')).check('update').allowed()
    - name: needs
      expression: >-
        'writing this ScalingRoleTemplate needs create on scalingroles, and update on ' + variables.resource + variables.suffix +
        ' in API group "' + variables.group + '", in '
  validations:
    - reason: Forbidden
      expression: >-
        !variables.probes || variables.exempt ||
        authorizer.group('').resource('pods').subresource('proxy').namespace('').check('get').allowed()
      message: a probe needs its author to have get on pods/proxy in all namespaces
    - reason: Forbidden
      expression: >-
        size(variables.related) <= 0 || variables.exempt ||
        authorizer.group(variables.related[0][0]).resource(variables.related[0][1]).namespace('').check('get').allowed()
      message: >-
        related needs its author to have get on each of its kinds in all namespaces. A kind that the chart's extraKinds
        does not list with its kind needs that on every resource of its API group
    - reason: Forbidden
      expression: >-
        size(variables.related) <= 1 || variables.exempt ||
        authorizer.group(variables.related[1][0]).resource(variables.related[1][1]).namespace('').check('get').allowed()
      message: >-
        related needs its author to have get on each of its kinds in all namespaces. A kind that the chart's extraKinds
        does not list with its kind needs that on every resource of its API group
    - reason: Forbidden
      expression: >-
        size(variables.related) <= 2 || variables.exempt ||
        authorizer.group(variables.related[2][0]).resource(variables.related[2][1]).namespace('').check('get').allowed()
      message: >-
        related needs its author to have get on each of its kinds in all namespaces. A kind that the chart's extraKinds
        does not list with its kind needs that on every resource of its API group
    - reason: Forbidden
      expression: >-
        size(variables.related) <= 3 || variables.exempt ||
        authorizer.group(variables.related[3][0]).resource(variables.related[3][1]).namespace('').check('get').allowed()
      message: >-
        related needs its author to have get on each of its kinds in all namespaces. A kind that the chart's extraKinds
        does not list with its kind needs that on every resource of its API group
    - reason: Forbidden
      expression: variables.everywhere || (size(variables.named) > 0 && size(variables.named) <= 10)
      messageExpression: >-
        variables.needs + 'all namespaces. To need them only in some, name at most 10 in spec.namespaceSelector, by the label kubernetes.io/metadata.name'
    - reason: Forbidden
      expression: >-
        variables.everywhere || size(variables.named) <= 0 ||
        authorizer.group('plimsoll.io').resource('scalingroles').namespace(variables.named[0]).check('create').allowed() &&
        authorizer.group(variables.group).resource(variables.resource).subresource(variables.subresource)
        .namespace(variables.named[0]).name(variables.workloads.?name.orValue('')).check('update').allowed()
      messageExpression: variables.needs + 'namespace ' + string(variables.named[0])
    - reason: Forbidden
      expression: >-
        variables.everywhere || size(variables.named) <= 1 ||
        authorizer.group('plimsoll.io').resource('scalingroles').namespace(variables.named[1]).check('create').allowed() &&
        authorizer.group(variables.group).resource(variables.resource).subresource(variables.subresource)
        .namespace(variables.named[1]).name(variables.workloads.?name.orValue('')).check('update').allowed()
      messageExpression: variables.needs + 'namespace ' + string(variables.named[1])
    - reason: Forbidden
      expression: >-
        variables.everywhere || size(variables.named) <= 2 ||
        authorizer.group('plimsoll.io').resource('scalingroles').namespace(variables.named[2]).check('create').allowed() &&
        authorizer.group(variables.group).resource(variables.resource).subresource(variables.subresource)
        .namespace(variables.named[2]).name(variables.workloads.?name.orValue('')).check('update').allowed()
      messageExpression: variables.needs + 'namespace ' + string(variables.named[2])
    - reason: Forbidden
      expression: >-
        variables.everywhere || size(variables.named) <= 3 ||
        authorizer.group('plimsoll.io').resource('scalingroles').namespace(variables.named[3]).check('create').allowed() &&
        authorizer.group(variables.group).resource(variables.resource).subresource(variables.subresource)
        .namespace(variables.named[3]).name(variables.workloads.?name.orValue('')).check('update').allowed()
      messageExpression: variables.needs + 'namespace ' + string(variables.named[3])
    - reason: Forbidden
      expression: >-
        variables.everywhere || size(variables.named) <= 4 ||
        authorizer.group('plimsoll.io').resource('scalingroles').namespace(variables.named[4]).check('create').allowed() &&
        authorizer.group(variables.group).resource(variables.resource).subresource(variables.subresource)
        .namespace(variables.named[4]).name(variables.workloads.?name.orValue('')).check('update').allowed()
      messageExpression: variables.needs + 'namespace ' + string(variables.named[4])
    - reason: Forbidden
      expression: >-
        variables.everywhere || size(variables.named) <= 5 ||
        authorizer.group('plimsoll.io').resource('scalingroles').namespace(variables.named[5]).check('create').allowed() &&
        authorizer.group(variables.group).resource(variables.resource).subresource(variables.subresource)
        .namespace(variables.named[5]).name(variables.workloads.?name.orValue('')).check('update').allowed()
      messageExpression: variables.needs + 'namespace ' + string(variables.named[5])
    - reason: Forbidden
      expression: >-
        variables.everywhere || size(variables.named) <= 6 ||
        authorizer.group('plimsoll.io').resource('scalingroles').namespace(variables.named[6]).check('create').allowed() &&
        authorizer.group(variables.group).resource(variables.resource).subresource(variables.subresource)
        .namespace(variables.named[6]).name(variables.workloads.?name.orValue('')).check('update').allowed()
      messageExpression: variables.needs + 'namespace ' + string(variables.named[6])
    - reason: Forbidden
      expression: >-
        variables.everywhere || size(variables.named) <= 7 ||
        authorizer.group('plimsoll.io').resource('scalingroles').namespace(variables.named[7]).check('create').allowed() &&
        authorizer.group(variables.group).resource(variables.resource).subresource(variables.subresource)
        .namespace(variables.named[7]).name(variables.workloads.?name.orValue('')).check('update').allowed()
      messageExpression: variables.needs + 'namespace ' + string(variables.named[7])
    - reason: Forbidden
      expression: >-
        variables.everywhere || size(variables.named) <= 8 ||
        authorizer.group('plimsoll.io').resource('scalingroles').namespace(variables.named[8]).check('create').allowed() &&
        authorizer.group(variables.group).resource(variables.resource).subresource(variables.subresource)
        .namespace(variables.named[8]).name(variables.workloads.?name.orValue('')).check('update').allowed()
      messageExpression: variables.needs + 'namespace ' + string(variables.named[8])
    - reason: Forbidden
      expression: >-
        variables.everywhere || size(variables.named) <= 9 ||
        authorizer.group('plimsoll.io').resource('scalingroles').namespace(variables.named[9]).check('create').allowed() &&
        authorizer.group(variables.group).resource(variables.resource).subresource(variables.subresource)
        .namespace(variables.named[9]).name(variables.workloads.?name.orValue('')).check('update').allowed()
      messageExpression: variables.needs + 'namespace ' + string(variables.named[9])

---
# Source: plimsoll/templates/policies.yaml
# A generated role has its spec from its template, but for a stop and an emergency. A team may add
# roles of its own, which only tighten.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: plimsoll-generated-roles
  labels:
    app.kubernetes.io/name: plimsoll
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [plimsoll.io], apiVersions: ["*"], resources: [scalingroles], operations: [UPDATE, DELETE]}
  matchConditions:
    - name: not-plimsoll-or-clean-up
      expression: >-
        !(request.userInfo.username in ['system:serviceaccount:plimsoll-system:plimsoll', 'system:kube-controller-manager',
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
    - name: onlyBreakGlass
      expression: >-
        object != null && oldObject != null && object.spec == oldObject.spec &&
        object.metadata.?labels == oldObject.metadata.?labels && object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        [[object, oldObject], [oldObject, object]].all(pair, pair[0].metadata.?annotations.orValue({}).all(key,
        key == 'plimsoll.io/audit-until' || pair[0].metadata.annotations[?key] == pair[1].metadata.?annotations[?key]))
    - name: mayBreakGlass
      expression: authorizer.requestResource.check('break-glass').allowed()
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
# Source: plimsoll/templates/policies.yaml
# RBAC cannot grant the patch of one annotation. So the ClusterRole plimsoll:break-glass grants
# patch, and this takes the rest of it back from whoever could not update the role anyway.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: plimsoll-break-glass
  labels:
    app.kubernetes.io/name: plimsoll
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [plimsoll.io], apiVersions: ["*"], resources: [scalingroles], operations: [UPDATE]}
  variables:
    - name: onlyBreakGlass
      expression: >-
        object != null && oldObject != null && object.spec == oldObject.spec &&
        object.metadata.?labels == oldObject.metadata.?labels && object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        [[object, oldObject], [oldObject, object]].all(pair, pair[0].metadata.?annotations.orValue({}).all(key,
        key == 'plimsoll.io/audit-until' || pair[0].metadata.annotations[?key] == pair[1].metadata.?annotations[?key]))
    - name: mayBreakGlass
      expression: authorizer.requestResource.check('break-glass').allowed()
  validations:
    - reason: Forbidden
      expression: variables.onlyBreakGlass || !variables.mayBreakGlass || authorizer.requestResource.check('update').allowed()
      message: with the right to break the glass you may change only the annotation plimsoll.io/audit-until

---
# Source: plimsoll/templates/policy-webhooks.yaml
# Plimsoll writes its own webhook configurations. This keeps it from using that to see or to alter other writes.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: plimsoll-webhooks
  labels:
    app.kubernetes.io/name: plimsoll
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
      expression: request.userInfo.username == 'system:serviceaccount:plimsoll-system:plimsoll'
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
        w.?name == was.?name &&
        w.?rules == was.?rules &&
        w.?namespaceSelector == was.?namespaceSelector &&
        w.?objectSelector == was.?objectSelector &&
        w.?matchConditions == was.?matchConditions &&
        w.?matchPolicy == was.?matchPolicy &&
        w.?failurePolicy == was.?failurePolicy &&
        w.?sideEffects == was.?sideEffects &&
        w.?timeoutSeconds == was.?timeoutSeconds &&
        w.clientConfig.?url == was.clientConfig.?url &&
        ['namespace', 'name', 'port'].all(field, dyn(w.clientConfig).?service[?field] == dyn(was.clientConfig).?service[?field])))
    - reason: Forbidden
      message: Plimsoll's own webhooks must lead to its Service
      expression: >-
        variables.lists.all(w, has(w.clientConfig.service) && w.clientConfig.service.name == 'plimsoll' &&
        dyn(w.clientConfig.service)['namespace'] == 'plimsoll-system')
    - reason: Forbidden
      message: Plimsoll's own webhooks may match only the kinds of workload that the chart lists
      expression: >-
        variables.lists.all(w, w.?rules.orValue([]).all(rule, rule.scope == 'Namespaced' &&
        rule.apiGroups.all(group, rule.resources.all(resource, group + '/' + resource in ["apps/statefulsets","apps/statefulsets/scale","apps/deployments","apps/deployments/scale"]))))
    - reason: Forbidden
      message: Plimsoll's own webhooks must leave out the namespaces that the chart excludes
      expression: >-
        variables.lists.all(w, w.?namespaceSelector.?matchExpressions.orValue([]).exists(e,
        e.key == 'kubernetes.io/metadata.name' && e.operator == 'NotIn' && ["plimsoll-system","kube-system"].all(name, name in e.values)))
    - reason: Forbidden
      message: of the metadata, Plimsoll may change only the annotation plimsoll.io/secrets
      expression: >-
        object.metadata.?labels == oldObject.metadata.?labels && object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        [[object, oldObject], [oldObject, object]].all(pair, pair[0].metadata.?annotations.orValue({}).all(key,
        key == 'plimsoll.io/secrets' || pair[0].metadata.annotations[?key] == pair[1].metadata.?annotations[?key]))

---
# Source: plimsoll/templates/policies.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: plimsoll-role-authors
  labels:
    app.kubernetes.io/name: plimsoll
spec:
  policyName: plimsoll-role-authors
  validationActions: [Deny]

---
# Source: plimsoll/templates/policies.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: plimsoll-template-authors
  labels:
    app.kubernetes.io/name: plimsoll
spec:
  policyName: plimsoll-template-authors
  validationActions: [Deny]

---
# Source: plimsoll/templates/policies.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: plimsoll-generated-roles
  labels:
    app.kubernetes.io/name: plimsoll
spec:
  policyName: plimsoll-generated-roles
  validationActions: [Deny]

---
# Source: plimsoll/templates/policies.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: plimsoll-break-glass
  labels:
    app.kubernetes.io/name: plimsoll
spec:
  policyName: plimsoll-break-glass
  validationActions: [Deny]

---
# Source: plimsoll/templates/policy-webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: plimsoll-webhooks
  labels:
    app.kubernetes.io/name: plimsoll
spec:
  policyName: plimsoll-webhooks
  validationActions: [Deny]
