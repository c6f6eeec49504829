product: OpenSearch
installer: The OpenSearch project's chart opensearch
version: 3.6.0
refuses: An unconfirmed step down of nodes that vote or hold shards
ranAgainst: manifests
templates:
  - name: opensearch-chart
    spec:
      role:
        workloads:
          selector:
            matchLabels:
              app.kubernetes.io/managed-by: Helm
          match: >-
            workload.spec.template.spec.containers.exists(c, c.?env.orValue([]).exists(e, e.name == 'OPENSEARCH_JAVA_OPTS')) &&
            !workload.spec.template.spec.containers.exists(c, c.?env.orValue([]).exists(e,
            e.name == 'node.roles' && !e.?value.orValue('').matches('master|cluster_manager|data|warm')))
        autoscaling: Allowed
        explanation: A node takes its shards and its vote along, so first exclude it with cluster.routing.allocation.exclude._name and _cluster/voting_config_exclusions.
        scaleDown: {allow: Confirmed}
