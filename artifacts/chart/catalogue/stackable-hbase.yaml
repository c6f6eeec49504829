product: HBase
installer: Stackable's hbase-operator
version: 26.7.0
refuses: Scaling the regionservers to 0
ranAgainst: manifests
kinds:
  - {use: Counts, group: hbase.stackable.tech, version: v1alpha1, kind: HbaseCluster, resource: hbaseclusters}
  - {use: Owner, group: hbase.stackable.tech, resource: hbaseclusters}
templates:
  - name: hbase-regionserver
    spec:
      role:
        workloads:
          selector:
            matchLabels:
              app.kubernetes.io/name: hbase
              app.kubernetes.io/component: regionserver
              stackable.tech/vendor: Stackable
        autoscaling: Allowed
        explanation: With no regionserver, every table is offline.
        floor: 1
        stoppedWhen: >-
          owner.spec.?clusterOperation.?stopped.orValue(false) &&
          !owner.spec.?clusterOperation.?reconciliationPaused.orValue(false)
  - name: hbase-regionserver-count
    spec:
      instanceLabel: plimsoll.io/installation
      role:
        workloads:
          apiVersion: hbase.stackable.tech/v1alpha1
          kind: HbaseCluster
          selector:
            matchExpressions:
              - {key: plimsoll.io/ignore, operator: DoesNotExist}
          counts:
            path: .spec.regionServers.roleGroups.*.replicas
            name: workload.metadata.name + '-regionserver-count-' + key
            appliedTo: workload.metadata.name + '-regionserver-' + key
        autoscaling: Forbidden
        explanation: With no regionserver, every table is offline.
        floor: 1
