product: RabbitMQ
installer: Bitnami's chart rabbitmq
version: 16.0.16
refuses: An unconfirmed step down
ranAgainst: manifests
templates:
  - name: bitnami-rabbitmq
    spec:
      role:
        workloads:
          selector:
            matchLabels:
              app.kubernetes.io/managed-by: Helm
          match: >-
            workload.spec.template.spec.containers.exists(c, c.?env.orValue([]).exists(e, e.name == 'BITNAMI_DEBUG')) &&
            workload.spec.template.spec.containers.exists(c, c.?env.orValue([]).exists(e, e.name == 'RABBITMQ_NODE_NAME'))
        autoscaling: Allowed
        explanation: A node that goes takes its classic queues along, and counts toward every quorum until rabbitmqctl forget_cluster_node drops it.
        scaleDown: {allow: Confirmed}
