product: Qdrant
installer: Qdrant's chart qdrant
version: 1.19.0
refuses: An unconfirmed step down
ranAgainst: manifests
templates:
  - name: qdrant
    spec:
      role:
        workloads:
          selector:
            matchLabels:
              app.kubernetes.io/managed-by: Helm
          match: workload.spec.template.spec.containers.exists(c, c.?env.orValue([]).exists(e, e.name == 'QDRANT_INIT_FILE_PATH'))
        autoscaling: Allowed
        explanation: Qdrant moves no shard by itself, and a peer counts toward the Raft quorum, so first move its shards and call DELETE /cluster/peer/ID.
        scaleDown: {allow: Confirmed}
