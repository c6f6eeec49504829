---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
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
          Ledger is what Plimsoll must not forget about the role of the same name, which owns it.
          Only Plimsoll writes it, and always conditionally.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          earlier:
            description: earlier holds the counts to come back to after a stop.
            items:
              description: |-
                EarlierCount is the count of a group while it was running. It goes by name, so that it
                outlives a workload that is recreated during a stop.
              properties:
                generation:
                  description: generation is that of the role when it was last seen
                    stopped.
                  format: int64
                  type: integer
                name:
                  type: string
                replicas:
                  format: int32
                  type: integer
                stop:
                  description: |-
                    stop is the kind of stop after which the count is due to be restored. It is empty
                    while the group runs.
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
          groups:
            description: groups is the role as the latest reservation saw it.
            items:
              description: LedgerGroup is one version of a workload.
              properties:
                name:
                  type: string
                reserved:
                  description: |-
                    reserved are counts that may yet be written over this version. They mean nothing once
                    the workload has another.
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
          metadata:
            type: object
        type: object
    served: true
    storage: true
