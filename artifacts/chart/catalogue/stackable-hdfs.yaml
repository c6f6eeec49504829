product: HDFS
installer: Stackable's hdfs-operator
version: 26.7.0
refuses: Fewer datanodes than `dfsReplication`; an unconfirmed step down in `roleGroups`; several new namenodes at once
ranAgainst: manifests
kinds:
  - {use: Counts, group: hdfs.stackable.tech, version: v1alpha1, kind: HdfsCluster, resource: hdfsclusters}
  - {use: Owner, group: hdfs.stackable.tech, resource: hdfsclusters}
templates:
  # The floor is 3, or less where the HdfsCluster asks for less, as a test cluster does.
  - name: hdfs-journalnode
    spec:
      role:
        workloads:
          selector:
            matchLabels:
              app.kubernetes.io/name: hdfs
              app.kubernetes.io/component: journalnode
              stackable.tech/vendor: Stackable
        autoscaling: Forbidden
        explanation: A majority of journalnodes must accept every edit.
        floorExpression: >-
          owner.spec.?journalNodes.?roleGroups.optMap(groups, [3, groups.transformList(name, group,
          group.?replicas.orValue(null) == null ? 1 : int(group.replicas)).sum()].min()).orValue(3)
        stoppedWhen: >-
          owner.spec.?clusterOperation.?stopped.orValue(false) &&
          !owner.spec.?clusterOperation.?reconciliationPaused.orValue(false)
  - name: hdfs-journalnode-count
    spec:
      instanceLabel: plimsoll.io/installation
      role:
        workloads:
          apiVersion: hdfs.stackable.tech/v1alpha1
          kind: HdfsCluster
          selector:
            matchExpressions:
              - {key: plimsoll.io/ignore, operator: DoesNotExist}
          counts:
            path: .spec.journalNodes.roleGroups.*.replicas
            name: workload.metadata.name + '-journalnode-count-' + key
            appliedTo: workload.metadata.name + '-journalnode-' + key
        autoscaling: Forbidden
        explanation: A majority of journalnodes must accept every edit.
        scaleDown: {allow: Confirmed}
  - name: hdfs-namenode-count
    spec:
      instanceLabel: plimsoll.io/installation
      role:
        workloads:
          apiVersion: hdfs.stackable.tech/v1alpha1
          kind: HdfsCluster
          selector:
            matchExpressions:
              - {key: plimsoll.io/ignore, operator: DoesNotExist}
          counts:
            path: .spec.nameNodes.roleGroups.*.replicas
            name: workload.metadata.name + '-namenode-count-' + key
            appliedTo: workload.metadata.name + '-namenode-' + key
        autoscaling: Forbidden
        explanation: The operator can add only one namenode at a time, and a standby must remain for a failover.
        scaleDown: {allow: Confirmed}
        scaleUp: {maxStep: 1}
  # An autoscaler may have a role group that sets no replicas. Nothing decommissions a datanode, so
  # let it remove fewer than dfsReplication at a time, and slowly.
  - name: hdfs-datanode
    spec:
      role:
        workloads:
          selector:
            matchLabels:
              app.kubernetes.io/name: hdfs
              app.kubernetes.io/component: datanode
              stackable.tech/vendor: Stackable
        autoscaling: Allowed
        explanation: HDFS keeps dfsReplication copies of every block.
        floor: 1
        floorExpression: owner.spec.?clusterConfig.?dfsReplication.orValue(3)
        stoppedWhen: >-
          owner.spec.?clusterOperation.?stopped.orValue(false) &&
          !owner.spec.?clusterOperation.?reconciliationPaused.orValue(false)
  # While a role group sets no replicas, the sum is not known here and hdfs-datanode alone has the floor.
  # Taking replicas out is a step to 1, which may need the glass broken.
  - name: hdfs-datanode-count
    spec:
      instanceLabel: plimsoll.io/installation
      role:
        workloads:
          apiVersion: hdfs.stackable.tech/v1alpha1
          kind: HdfsCluster
          selector:
            matchExpressions:
              - {key: plimsoll.io/ignore, operator: DoesNotExist}
          counts:
            path: .spec.dataNodes.roleGroups.*.replicas
            name: workload.metadata.name + '-datanode-count-' + key
            appliedTo: workload.metadata.name + '-datanode-' + key
        autoscaling: Forbidden
        explanation: HDFS keeps dfsReplication copies of every block, and a datanode that goes without being decommissioned takes its copies along.
        floorExpression: >-
          owner.spec.?dataNodes.?roleGroups.orValue({}).all(name, group, group.?replicas.orValue(null) != null)
          ? owner.spec.?clusterConfig.?dfsReplication.orValue(3) : 0
        scaleDown: {allow: Confirmed}
