product: CockroachDB
installer: Cockroach Labs' chart cockroachdb
version: 21.0.1
refuses: An unconfirmed step down
ranAgainst: manifests
templates:
  - name: cockroachdb-node
    spec:
      role:
        workloads:
          selector:
            matchLabels:
              app.kubernetes.io/component: cockroachdb
              app.kubernetes.io/managed-by: Helm
        autoscaling: Allowed
        explanation: A node's ranges lose a replica unless cockroach node decommission has moved them first.
        scaleDown: {allow: Confirmed}
