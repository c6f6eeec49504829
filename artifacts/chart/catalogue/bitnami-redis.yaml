product: Redis with Sentinel
installer: Bitnami's chart redis
version: 23.1.1
refuses: An unconfirmed step down of nodes that run a Sentinel
ranAgainst: manifests
templates:
  - name: bitnami-redis-sentinel
    spec:
      role:
        workloads:
          selector:
            matchLabels:
              app.kubernetes.io/component: node
              app.kubernetes.io/managed-by: Helm
          match: workload.spec.template.spec.containers.exists(c, c.?env.orValue([]).exists(e, e.name == 'REDIS_SENTINEL_TLS_ENABLED'))
        autoscaling: Allowed
        explanation: A failover needs a majority of all the Sentinels that were ever seen, so run SENTINEL RESET on each that stays after every step.
        scaleDown: {allow: Confirmed}
