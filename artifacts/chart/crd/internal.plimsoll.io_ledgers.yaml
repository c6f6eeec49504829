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
