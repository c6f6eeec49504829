product: etcd
installer: Bitnami's chart etcd
version: 12.0.20
refuses: A count other than the number of peers in the pod template, as from `kubectl scale`; an unconfirmed step down
ranAgainst: manifests
templates:
  # The chart's pre-upgrade hook removes members, and the upgrade rewrites the list of peers. But the hook can be switched
  # off or skipped, and a rollback has none. So a step down is confirmed, which Helm's record is refused for before the hook runs.
  - name: bitnami-etcd
    spec:
      role:
        workloads:
          selector:
            matchLabels:
              app.kubernetes.io/name: etcd
              app.kubernetes.io/component: etcd
              app.kubernetes.io/managed-by: Helm
          match: workload.spec.template.spec.containers.exists(c, c.?env.orValue([]).exists(e, e.name == 'BITNAMI_DEBUG'))
        autoscaling: Forbidden
        explanation: Only helm upgrade with its preUpgradeJob removes members of this etcd, so change replicaCount there. To stop it, first confirm the step to 0 with the annotation plimsoll.io/confirm-scale.
        scaleDown: {allow: Confirmed}
        groupRules:
          - match: workload.spec.template.spec.containers.exists(c, c.?env.orValue([]).exists(e, e.name == 'ETCD_INITIAL_CLUSTER' && e.?value.orValue('').contains('=')))
            floorExpression: >-
              workload.spec.replicas == 0 ||
              workload.metadata.?annotations[?'plimsoll.io/confirm-scale'].orValue('') == string(workload.spec.replicas) + '-to-0' ? 0 :
              workload.spec.template.spec.containers.map(c, c.?env.orValue([])).flatten()
              .filter(e, e.name == 'ETCD_INITIAL_CLUSTER')[0].value.split(',').size()
            hardLimitExpression: >-
              workload.spec.template.spec.containers.map(c, c.?env.orValue([])).flatten()
              .filter(e, e.name == 'ETCD_INITIAL_CLUSTER')[0].value.split(',').size()
