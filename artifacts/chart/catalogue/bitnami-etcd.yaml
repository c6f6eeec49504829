product: etcd
installer: Bitnami's chart etcd
version: 12.0.20
refuses: A count other than the number of peers in the pod template, as from `kubectl scale`; a step down that costs the quorum
ranAgainst: product
templates:
  - name: bitnami-etcd
    spec:
      role:
        workloads:
          selector: &etcd
            matchLabels:
              app.kubernetes.io/component: etcd
              app.kubernetes.io/managed-by: Helm
          match: workload.spec.template.spec.containers.exists(c, c.?env.orValue([]).exists(e, e.name == 'BITNAMI_DEBUG'))
        autoscaling: Forbidden
        explanation: Only helm upgrade adds and removes the members of this etcd, so change replicaCount there. To stop it, first confirm the step to 0 with the annotation plimsoll.io/confirm-scale.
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
  # The chart's pre-upgrade hook removes members before Helm writes the StatefulSet. But the hook can be switched
  # off or skipped, and a rollback has none. So etcd is asked how many members it has.
  - name: bitnami-etcd-quorum
    spec:
      role:
        workloads:
          selector: *etcd
          match: >-
            workload.spec.template.spec.containers.exists(c, c.?env.orValue([]).exists(e, e.name == 'BITNAMI_DEBUG')) &&
            !(workload.spec.replicas == 0 || workload.metadata.?annotations[?'plimsoll.io/confirm-scale'].orValue('') == string(workload.spec.replicas) + '-to-0')
        autoscaling: Forbidden
        explanation: A member counts until helm upgrade's preUpgradeJob, or etcdctl member remove, has removed it.
        removal: Allow
        probe: {port: client, path: /metrics, format: Prometheus}
        scaleDown:
          keepReady: Majority
          members: answers.map(a, a.etcd_network_known_peers.map(s, s.value).sum()).max()
  # While it is stopped, or a stop is confirmed, neither role above holds. This one keeps that from allowing any other step down.
  - name: bitnami-etcd-stop
    spec:
      role:
        workloads:
          selector: *etcd
          match: >-
            workload.spec.template.spec.containers.exists(c, c.?env.orValue([]).exists(e, e.name == 'BITNAMI_DEBUG')) &&
            (workload.spec.replicas == 0 || workload.metadata.?annotations[?'plimsoll.io/confirm-scale'].orValue('') == string(workload.spec.replicas) + '-to-0')
        autoscaling: Forbidden
        explanation: A stopped etcd needs a majority of its members to start again.
        removal: Allow
        scaleDown: {allow: Confirmed}
