product: PostgreSQL
installer: Bitnami's chart postgresql-ha
version: 16.3.4
refuses: An unconfirmed step down of servers
ranAgainst: manifests
templates:
  - name: bitnami-postgresql-ha
    spec:
      role:
        workloads:
          selector:
            matchLabels:
              app.kubernetes.io/component: postgresql
              app.kubernetes.io/managed-by: Helm
          match: workload.spec.template.spec.containers.exists(c, c.?env.orValue([]).exists(e, e.name == 'REPMGR_PARTNER_NODES'))
        autoscaling: Allowed
        explanation: The pod that goes may be the primary, and a standby leaves a replication slot that keeps WAL until it is dropped.
        scaleDown: {allow: Confirmed}
