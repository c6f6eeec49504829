product: RabbitMQ
installer: RabbitMQ's cluster operator
version: 2.22.3
refuses: Any step down but a confirmed one to 0
ranAgainst: manifests
kinds:
  - {use: Counts, group: rabbitmq.com, version: v1beta1, kind: RabbitmqCluster, resource: rabbitmqclusters}
templates:
  # The only step down that the operator makes is to 0. So the floor is the present count, unless that step is confirmed.
  - name: rabbitmq-server
    spec:
      instanceLabel: plimsoll.io/installation
      role:
        workloads:
          apiVersion: rabbitmq.com/v1beta1
          kind: RabbitmqCluster
          selector:
            matchExpressions:
              - {key: plimsoll.io/ignore, operator: DoesNotExist}
          counts:
            path: .spec.replicas
            name: workload.metadata.name + '-server'
            runBy: StatefulSet
        autoscaling: Forbidden
        explanation: The operator cannot remove a node, and fails to reconcile a cluster whose count is lowered to anything but 0. To stop it, first confirm the step to 0 with the annotation plimsoll.io/confirm-scale.
        groupRules:
          - match: "true"
            floorExpression: >-
              workload.metadata.?annotations[?'plimsoll.io/confirm-scale'].orValue('').endsWith('-to-0') ? 0 : workload.spec.?replicas.orValue(1)
        scaleDown: {allow: Confirmed}
