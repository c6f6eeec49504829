product: Redis Cluster
installer: Bitnami's chart redis-cluster
version: 13.0.5
refuses: An unconfirmed step down
ranAgainst: manifests
templates:
  - name: bitnami-redis-cluster
    spec:
      role:
        workloads:
          selector:
            matchLabels:
              app.kubernetes.io/managed-by: Helm
          # Unlike Bitnami's other charts, this one sets no BITNAMI_DEBUG.
          match: >-
            workload.spec.template.spec.containers.exists(c, c.?env.orValue([]).exists(e, e.name == 'REDIS_AOF_ENABLED')) &&
            workload.spec.template.spec.containers.exists(c, c.?env.orValue([]).exists(e, e.name == 'REDIS_NODES'))
        autoscaling: Forbidden
        explanation: If a master goes together with its replicas, its hash slots are lost and the cluster stops serving.
        scaleDown: {allow: Confirmed}
