product: Airflow
installer: Apache's chart airflow
version: 1.22.0
refuses: Scaling the scheduler to 0; a second Redis broker
ranAgainst: manifests
# Workers and triggerers are left alone: the chart's own ScaledObjects take them to 0.
templates:
  - name: airflow-scheduler
    spec:
      instanceLabel: release
      role:
        workloads:
          kind: Deployment
          selector: &scheduler
            matchLabels: {tier: airflow, component: scheduler}
        autoscaling: Allowed
        explanation: With no scheduler, no task is queued, so nothing wakes the workers either.
        floor: 1
  # With LocalExecutor and persistence, the scheduler is a StatefulSet.
  - name: airflow-local-scheduler
    spec:
      instanceLabel: release
      role:
        workloads:
          selector: *scheduler
        autoscaling: Allowed
        explanation: With LocalExecutor, tasks run inside the scheduler and end with it.
        floor: 1
  - name: airflow-redis
    spec:
      instanceLabel: release
      role:
        workloads:
          selector:
            matchLabels: {tier: airflow, component: redis}
        autoscaling: Forbidden
        explanation: This Redis does not replicate, so a second one would split Celery's queue.
        hardLimit: 1
