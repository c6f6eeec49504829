product: ZooKeeper
installer: Stackable's zookeeper-operator
version: 26.7.0
refuses: An unconfirmed step down of servers; a StatefulSet below its quorum
ranAgainst: manifests
kinds:
  - {use: Counts, group: zookeeper.stackable.tech, version: v1alpha1, kind: ZookeeperCluster, resource: zookeeperclusters}
  - {use: Owner, group: zookeeper.stackable.tech, resource: zookeeperclusters}
templates:
  # The floor is 3, or less where the ZookeeperCluster asks for less, as a test cluster does.
  - name: zookeeper-server
    spec:
      role:
        workloads:
          selector:
            matchLabels:
              app.kubernetes.io/name: zookeeper
              app.kubernetes.io/component: server
              stackable.tech/vendor: Stackable
        autoscaling: Forbidden
        explanation: Every ZooKeeper server is a voting member of the ensemble.
        floorExpression: >-
          owner.spec.?servers.?roleGroups.optMap(groups, [3, groups.transformList(name, group,
          group.?replicas.orValue(null) == null ? 1 : int(group.replicas)).sum()].min()).orValue(3)
        stoppedWhen: >-
          owner.spec.?clusterOperation.?stopped.orValue(false) &&
          !owner.spec.?clusterOperation.?reconciliationPaused.orValue(false)
  - name: zookeeper-server-count
    spec:
      instanceLabel: plimsoll.io/installation
      role:
        workloads:
          apiVersion: zookeeper.stackable.tech/v1alpha1
          kind: ZookeeperCluster
          selector:
            matchExpressions:
              - {key: plimsoll.io/ignore, operator: DoesNotExist}
          counts:
            path: .spec.servers.roleGroups.*.replicas
            name: workload.metadata.name + '-server-count-' + key
            appliedTo: workload.metadata.name + '-server-' + key
        autoscaling: Forbidden
        explanation: Every ZooKeeper server is a voting member of the ensemble.
        scaleDown: {allow: Confirmed}
