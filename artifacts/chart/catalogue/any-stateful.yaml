product: Any StatefulSet with volume claims
installer: Any installer except an operator
version: "-"
refuses: An unconfirmed step down or removal, unless an autoscaler takes the step
ranAgainst: product
defaults: {removal: Confirmed}
templates:
  - name: any-stateful
    spec:
      # No workload has this label, so each is an installation by itself.
      instanceLabel: plimsoll.io/installation
      role:
        workloads:
          selector:
            matchExpressions:
              - {key: plimsoll.io/ignore, operator: DoesNotExist}
          fallback: true
          match: >-
            !workload.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false)) &&
            size(workload.spec.?volumeClaimTemplates.orValue([])) > 0
        autoscaling: Exempt
        explanation: A pod with a volume may hold data or a vote, so first do what its product needs before a member leaves.
        scaleDown: {allow: Confirmed}
