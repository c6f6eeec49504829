product: MongoDB
installer: Bitnami's chart mongodb
version: 17.0.2
refuses: An unconfirmed step down of a replica set; a second arbiter; a second standalone server
ranAgainst: manifests
templates:
  - name: bitnami-mongodb-replica-set
    spec:
      role:
        workloads:
          selector:
            matchLabels:
              app.kubernetes.io/managed-by: Helm
            matchExpressions:
              - {key: app.kubernetes.io/component, operator: In, values: [mongodb, arbiter, hidden]}
          match: &bitnami >-
            workload.spec.template.spec.containers.exists(c, c.?env.orValue([]).exists(e, e.name == 'BITNAMI_DEBUG')) &&
            workload.spec.template.spec.containers.exists(c, c.?env.orValue([]).exists(e, e.name == 'MONGODB_PORT_NUMBER'))
        autoscaling: Allowed
        explanation: A member keeps its vote until rs.remove() drops it, and without a majority of votes there is no primary.
        scaleDown: {allow: Confirmed}
        groupRules:
          - match: workload.metadata.labels['app.kubernetes.io/component'] == 'arbiter'
            explanation: With two arbiters, a majority of votes can lack the data.
            autoscaling: Forbidden
            hardLimit: 1
          # A standalone server is a StatefulSet under useStatefulSet.
          - match: "!workload.spec.template.spec.containers.exists(c, c.?env.orValue([]).exists(e, e.name == 'MONGODB_REPLICA_SET_NAME'))"
            explanation: &standalone Standalone servers do not replicate, so a second one would not share the first one's data.
            autoscaling: Forbidden
            hardLimit: 1
  - name: bitnami-mongodb-standalone
    spec:
      role:
        workloads:
          kind: Deployment
          selector:
            matchLabels:
              app.kubernetes.io/component: mongodb
              app.kubernetes.io/managed-by: Helm
          match: *bitnami
        autoscaling: Forbidden
        explanation: *standalone
        groupRules:
          - {match: "true", hardLimit: 1}
