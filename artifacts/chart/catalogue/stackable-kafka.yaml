product: Kafka
installer: Stackable's kafka-operator
version: 26.7.0
refuses: An unconfirmed change of controllers, or step down of brokers
ranAgainst: manifests
kinds:
  - {use: Counts, group: kafka.stackable.tech, version: v1alpha1, kind: KafkaCluster, resource: kafkaclusters}
  - {use: Owner, group: kafka.stackable.tech, resource: kafkaclusters}
templates:
  # The floor is 3, or less where the KafkaCluster asks for less, as a test cluster does.
  - name: kafka-controller
    spec:
      role:
        workloads:
          selector:
            matchLabels:
              app.kubernetes.io/name: kafka
              app.kubernetes.io/component: controller
              stackable.tech/vendor: Stackable
        autoscaling: Forbidden
        explanation: Kafka controllers are the voters of the metadata quorum.
        floorExpression: >-
          owner.spec.?controllers.?roleGroups.optMap(groups, [3, groups.transformList(name, group,
          group.?replicas.orValue(null) == null ? 1 : int(group.replicas)).sum()].min()).orValue(3)
        stoppedWhen: >-
          owner.spec.?clusterOperation.?stopped.orValue(false) &&
          !owner.spec.?clusterOperation.?reconciliationPaused.orValue(false)
  - name: kafka-controller-count
    spec:
      instanceLabel: plimsoll.io/installation
      role:
        workloads:
          apiVersion: kafka.stackable.tech/v1alpha1
          kind: KafkaCluster
          selector:
            matchExpressions:
              - {key: plimsoll.io/ignore, operator: DoesNotExist}
          counts:
            path: .spec.controllers.roleGroups.*.replicas
            name: workload.metadata.name + '-controller-count-' + key
            appliedTo: workload.metadata.name + '-controller-' + key
        autoscaling: Forbidden
        explanation: The operator gives the metadata quorum a static list of voters, which is not made to change.
        scaleDown: {allow: Confirmed}
        scaleUp: {allow: Confirmed}
  # Brokers get no floor: the replication factor is set for each topic, where Plimsoll cannot see it.
  - name: kafka-broker
    spec:
      role:
        workloads:
          selector:
            matchLabels:
              app.kubernetes.io/name: kafka
              app.kubernetes.io/component: broker
              stackable.tech/vendor: Stackable
        autoscaling: Forbidden
        explanation: A broker that is removed takes its partitions with it.
        stoppedWhen: >-
          owner.spec.?clusterOperation.?stopped.orValue(false) &&
          !owner.spec.?clusterOperation.?reconciliationPaused.orValue(false)
  - name: kafka-broker-count
    spec:
      instanceLabel: plimsoll.io/installation
      role:
        workloads:
          apiVersion: kafka.stackable.tech/v1alpha1
          kind: KafkaCluster
          selector:
            matchExpressions:
              - {key: plimsoll.io/ignore, operator: DoesNotExist}
          counts:
            path: .spec.brokers.roleGroups.*.replicas
            name: workload.metadata.name + '-broker-count-' + key
            appliedTo: workload.metadata.name + '-broker-' + key
        autoscaling: Forbidden
        explanation: A broker that is removed takes its partitions with it.
        scaleDown: {allow: Confirmed}
