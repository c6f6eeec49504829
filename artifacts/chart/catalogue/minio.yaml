product: MinIO
installer: MinIO's chart minio
version: 5.4.0
refuses: An unconfirmed step in either direction, in distributed mode
ranAgainst: manifests
templates:
  # A new pool, which is safe, cannot be told from a pool that grows, which is not.
  - name: minio-server
    spec:
      instanceLabel: release
      role:
        workloads:
          selector:
            matchLabels: {heritage: Helm}
          match: >-
            workload.spec.template.spec.containers.exists(c, c.?env.orValue([]).exists(e, e.name == 'MINIO_ROOT_USER')) &&
            workload.spec.template.spec.containers.exists(c, c.?command.orValue([]).exists(word, word.contains('minio server')))
        autoscaling: Forbidden
        explanation: A MinIO pool keeps the size that it was made with, so the count may change only by whole pools, added or decommissioned.
        scaleDown: {allow: Confirmed}
        scaleUp: {allow: Confirmed}
