product: Argo CD
installer: The chart argo-cd
version: 10.1.1
refuses: An unconfirmed count of application controllers other than the number of shards, or 0
ranAgainst: manifests
templates:
  - name: argocd-controller
    spec:
      role:
        workloads:
          selector:
            matchLabels:
              app.kubernetes.io/component: application-controller
              app.kubernetes.io/part-of: argocd
          match: workload.spec.template.spec.containers.exists(c, c.?env.orValue([]).exists(e, e.name == 'ARGOCD_CONTROLLER_REPLICAS'))
        autoscaling: Forbidden
        explanation: Clusters are shared out among ARGOCD_CONTROLLER_REPLICAS controllers, and those of a missing one are never synced.
        scaleDown: &shards
          onlyIf:
            - rule: >-
                step.to == 0 || workload.spec.template.spec.containers.exists(c, c.?env.orValue([]).exists(e,
                e.name == 'ARGOCD_CONTROLLER_REPLICAS' && e.?value.orValue('') == string(step.to)))
              message: Set ARGOCD_CONTROLLER_REPLICAS to the new count in the same edit, as the chart's controller.replicas does.
        scaleUp: *shards
