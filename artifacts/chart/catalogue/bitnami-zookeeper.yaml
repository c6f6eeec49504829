product: ZooKeeper
installer: Bitnami's chart zookeeper
version: 13.8.8
refuses: A count other than the number of servers in the pod template; an unconfirmed step down
ranAgainst: manifests
templates:
  - name: bitnami-zookeeper
    spec:
      role:
        workloads:
          selector:
            matchLabels:
              app.kubernetes.io/component: zookeeper
              app.kubernetes.io/managed-by: Helm
          match: workload.spec.template.spec.containers.exists(c, c.?env.orValue([]).exists(e, e.name == 'BITNAMI_DEBUG'))
        autoscaling: Forbidden
        explanation: The servers that stay keep the old ensemble until they restart, and serve only while a majority of it runs.
        scaleDown: {allow: Confirmed}
        groupRules:
          # With zooServers, the ensemble may have members elsewhere. Then the list is no count.
          - match: >-
              workload.spec.template.spec.containers.exists(c, c.?env.orValue([]).exists(e, e.name == 'ZOO_SERVERS' &&
              e.?value.orValue('').contains(':') && e.value.findAll('[^ ,]+').all(i, server,
              server.startsWith(workload.metadata.name + '-' + string(i) + '.'))))
            explanation: The chart writes the ensemble into ZOO_SERVERS, so change replicaCount with helm upgrade. To stop it, first confirm the step to 0 with the annotation plimsoll.io/confirm-scale.
            floorExpression: >-
              workload.spec.replicas == 0 ||
              workload.metadata.?annotations[?'plimsoll.io/confirm-scale'].orValue('') == string(workload.spec.replicas) + '-to-0' ? 0 :
              workload.spec.template.spec.containers.map(c, c.?env.orValue([])).flatten()
              .filter(e, e.name == 'ZOO_SERVERS')[0].value.findAll('[^ ,]+').size()
            hardLimitExpression: >-
              workload.spec.template.spec.containers.map(c, c.?env.orValue([])).flatten()
              .filter(e, e.name == 'ZOO_SERVERS')[0].value.findAll('[^ ,]+').size()
