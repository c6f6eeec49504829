product: etcd
installer: Bitnami's chart etcd
version: 12.0.20
refuses: A count other than the number of peers in the pod template, as from `kubectl scale`
ranAgainst: manifests
templates:
  # The chart's pre-upgrade hook removes members before Helm writes the StatefulSet, so a change of
  # replicaCount is safe, and refusing it would come too late. It also rewrites the list of peers.
  - name: bitnami-etcd
    spec:
      role:
        workloads:
          selector: &etcd
            matchLabels:
              app.kubernetes.io/name: etcd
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
  # While it is stopped, or a stop is confirmed, the role above has no floor. This one keeps that from allowing any other step down.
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
        scaleDown: {allow: Confirmed}
