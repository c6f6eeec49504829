product: Elasticsearch
installer: Elastic's operator ECK
version: 3.5.0
refuses: Lowering the counts of three or more master-eligible nodes to fewer than three
ranAgainst: manifests
kinds:
  - {use: Counts, group: elasticsearch.k8s.elastic.co, version: v1, kind: Elasticsearch, resource: elasticsearches}
templates:
  # ECK moves shards and votes off a node before it removes it, so there are no step rules, and data
  # nodes are left alone. A node set with no roles configured has them all.
  - name: elasticsearch-master
    spec:
      instanceLabel: plimsoll.io/installation
      role:
        workloads:
          apiVersion: elasticsearch.k8s.elastic.co/v1
          kind: Elasticsearch
          selector:
            matchExpressions:
              - {key: plimsoll.io/ignore, operator: DoesNotExist}
          counts:
            path: .spec.nodeSets[*].count
            default: 0
            name: workload.metadata.name + '-es-' + key
            runBy: StatefulSet
          match: >-
            entry.?config[?'node.roles'].or(entry.?config.?node.?roles)
            .optMap(roles, type(roles) == string ? roles.contains('master') : 'master' in roles)
            .orValue(entry.?config[?'node.master'].or(entry.?config.?node.?master).orValue(true) != false)
        autoscaling: Allowed
        explanation: With fewer than three master-eligible nodes, the loss of one can stop the cluster.
        # An expression sees the counts as they were, so only a cluster that has three is held to three.
        # It does not see a node set that the same edit removes.
        floorExpression: >-
          workload.spec.nodeSets.filter(set,
          set.?config[?'node.roles'].or(set.?config.?node.?roles)
          .optMap(roles, type(roles) == string ? roles.contains('master') : 'master' in roles)
          .orValue(set.?config[?'node.master'].or(set.?config.?node.?master).orValue(true) != false))
          .map(set, set.?count.orValue(0)).sum() >= 3 ? 3 : 0
