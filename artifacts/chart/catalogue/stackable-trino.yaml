product: Trino
installer: Stackable's trino-operator
version: 26.7.0
refuses: A second coordinator
ranAgainst: manifests
kinds:
  - {use: Counts, group: trino.stackable.tech, version: v1alpha1, kind: TrinoCluster, resource: trinoclusters}
  - {use: Owner, group: trino.stackable.tech, resource: trinoclusters}
templates:
  - name: trino-coordinator
    spec:
      role:
        workloads:
          selector:
            matchLabels:
              app.kubernetes.io/name: trino
              app.kubernetes.io/component: coordinator
              stackable.tech/vendor: Stackable
        autoscaling: Forbidden
        explanation: A Trino cluster has one coordinator.
        hardLimit: 1
        stoppedWhen: >-
          owner.spec.?clusterOperation.?stopped.orValue(false) &&
          !owner.spec.?clusterOperation.?reconciliationPaused.orValue(false)
  - name: trino-coordinator-count
    spec:
      instanceLabel: plimsoll.io/installation
      role:
        workloads:
          apiVersion: trino.stackable.tech/v1alpha1
          kind: TrinoCluster
          selector:
            matchExpressions:
              - {key: plimsoll.io/ignore, operator: DoesNotExist}
          counts:
            path: .spec.coordinators.roleGroups.*.replicas
            name: workload.metadata.name + '-coordinator-count-' + key
            appliedTo: workload.metadata.name + '-coordinator-' + key
        autoscaling: Forbidden
        explanation: A Trino cluster has one coordinator.
        hardLimit: 1
  # Workers may reach 0.
  - name: trino-worker
    spec:
      role:
        workloads:
          selector:
            matchLabels:
              app.kubernetes.io/name: trino
              app.kubernetes.io/component: worker
              stackable.tech/vendor: Stackable
        autoscaling: Allowed
        explanation: Workers hold no data.
        stoppedWhen: >-
          owner.spec.?clusterOperation.?stopped.orValue(false) &&
          !owner.spec.?clusterOperation.?reconciliationPaused.orValue(false)
