product: Superset
installer: Stackable's superset-operator
version: 26.7.0
refuses: A second Celery beat
ranAgainst: manifests
kinds:
  - {use: Counts, group: superset.stackable.tech, version: v1alpha1, kind: SupersetCluster, resource: supersetclusters}
  - {use: Owner, group: superset.stackable.tech, resource: supersetclusters}
templates:
  # This operator alone has clusterOperation under clusterConfig.
  - name: superset-beat
    spec:
      role:
        workloads:
          kind: Deployment
          selector:
            matchLabels:
              app.kubernetes.io/name: superset
              app.kubernetes.io/component: beat
              stackable.tech/vendor: Stackable
        autoscaling: Forbidden
        explanation: A second Celery beat would send every report twice.
        hardLimit: 1
        stoppedWhen: >-
          owner.spec.?clusterConfig.?clusterOperation.?stopped.orValue(false) &&
          !owner.spec.?clusterConfig.?clusterOperation.?reconciliationPaused.orValue(false)
  - name: superset-beat-count
    spec:
      instanceLabel: plimsoll.io/installation
      role:
        workloads:
          apiVersion: superset.stackable.tech/v1alpha1
          kind: SupersetCluster
          selector:
            matchExpressions:
              - {key: plimsoll.io/ignore, operator: DoesNotExist}
          counts:
            path: .spec.beat.roleGroups.*.replicas
            name: workload.metadata.name + '-beat-count-' + key
            appliedTo: workload.metadata.name + '-beat-' + key
        autoscaling: Forbidden
        explanation: A second Celery beat would send every report twice.
        hardLimit: 1
  # Celery workers may reach 0.
  - name: superset-worker
    spec:
      role:
        workloads:
          kind: Deployment
          selector:
            matchLabels:
              app.kubernetes.io/name: superset
              app.kubernetes.io/component: worker
              stackable.tech/vendor: Stackable
        autoscaling: Allowed
        explanation: Tasks wait in the broker while no Celery worker runs.
        stoppedWhen: >-
          owner.spec.?clusterConfig.?clusterOperation.?stopped.orValue(false) &&
          !owner.spec.?clusterConfig.?clusterOperation.?reconciliationPaused.orValue(false)
