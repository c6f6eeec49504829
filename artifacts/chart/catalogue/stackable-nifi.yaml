product: NiFi
installer: Stackable's nifi-operator
version: 26.7.0
refuses: Scaling the nodes to 0
ranAgainst: manifests
kinds:
  - {use: Counts, group: nifi.stackable.tech, version: v1alpha1, kind: NifiCluster, resource: nificlusters}
  - {use: Owner, group: nifi.stackable.tech, resource: nificlusters}
templates:
  - name: nifi-node
    spec:
      role:
        workloads:
          selector:
            matchLabels:
              app.kubernetes.io/name: nifi
              app.kubernetes.io/component: node
              stackable.tech/vendor: Stackable
        autoscaling: Allowed
        explanation: With no NiFi node, nothing takes in data or reports the load that would wake one.
        floor: 1
        stoppedWhen: >-
          owner.spec.?clusterOperation.?stopped.orValue(false) &&
          !owner.spec.?clusterOperation.?reconciliationPaused.orValue(false)
  - name: nifi-node-count
    spec:
      instanceLabel: plimsoll.io/installation
      role:
        workloads:
          apiVersion: nifi.stackable.tech/v1alpha1
          kind: NifiCluster
          selector:
            matchExpressions:
              - {key: plimsoll.io/ignore, operator: DoesNotExist}
          counts:
            path: .spec.nodes.roleGroups.*.replicas
            name: workload.metadata.name + '-node-count-' + key
            appliedTo: workload.metadata.name + '-node-' + key
        autoscaling: Forbidden
        explanation: With no NiFi node, nothing takes in data or reports the load that would wake one.
        floor: 1
