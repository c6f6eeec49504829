product: Kafka
installer: Strimzi's operator
version: 1.2.0
refuses: An unconfirmed change of a node pool that has the controller role
ranAgainst: manifests
# Up to 0.48 the operator serves only v1beta2, whose node pools have the same fields.
kinds:
  - {use: Counts, group: kafka.strimzi.io, version: "*", kind: KafkaNodePool, resource: kafkanodepools}
templates:
  # Pools of brokers are left alone: the operator itself keeps a broker that still has partitions.
  - name: strimzi-controller
    spec:
      instanceLabel: strimzi.io/cluster
      role:
        workloads:
          apiVersion: kafka.strimzi.io/v1
          kind: KafkaNodePool
          selector:
            matchExpressions:
              - {key: strimzi.io/cluster, operator: Exists}
          counts: {path: .spec.replicas}
          match: "'controller' in workload.spec.roles"
        autoscaling: Forbidden
        explanation: Strimzi runs a static controller quorum, and does not support adding or removing its voters.
        scaleDown: {allow: Confirmed}
        scaleUp: {allow: Confirmed}
