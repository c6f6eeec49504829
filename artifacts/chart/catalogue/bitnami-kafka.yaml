product: Kafka
installer: Bitnami's chart kafka
version: 32.4.4
refuses: An unconfirmed step down of controllers or brokers
ranAgainst: manifests
templates:
  # With its own HPA the chart leaves replicas out, so only that HPA takes a new installation past one pod.
  - name: bitnami-kafka-controller
    spec:
      role:
        workloads:
          selector:
            matchLabels:
              app.kubernetes.io/component: controller-eligible
              app.kubernetes.io/part-of: kafka
              app.kubernetes.io/managed-by: Helm
          match: &bitnami workload.spec.template.spec.containers.exists(c, c.?env.orValue([]).exists(e, e.name == 'BITNAMI_DEBUG'))
        autoscaling: Allowed
        explanation: A controller stays a voter until it is removed from the metadata quorum, and by default it holds partitions too.
        scaleDown: {allow: Confirmed}
  - name: bitnami-kafka-broker
    spec:
      role:
        workloads:
          selector:
            matchLabels:
              app.kubernetes.io/component: broker
              app.kubernetes.io/part-of: kafka
              app.kubernetes.io/managed-by: Helm
          match: *bitnami
        autoscaling: Allowed
        explanation: Kafka moves no partition off a broker that goes, so reassign them first.
        scaleDown: {allow: Confirmed}
