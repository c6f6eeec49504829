---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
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
