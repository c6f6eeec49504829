product: Any other autoscaled Deployment or StatefulSet
installer: Any installer except an operator
version: "-"
refuses: Nothing; a deploy that would lower the count succeeds, and keeps it
ranAgainst: product
defaults: {directWrites: Clamp}
templates:
  # A workload has its role before it has an autoscaler, since one Helm upgrade can add that and drop replicas.
  - name: any-autoscaled
    spec:
      instanceLabel: plimsoll.io/installation
      role:
        workloads:
          kind: Deployment
          selector: &all
            matchExpressions:
              - {key: plimsoll.io/ignore, operator: DoesNotExist}
          fallback: true
          match: &driven >-
            !workload.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false)) &&
            size(workload.spec.?volumeClaimTemplates.orValue([])) == 0 && autoscaler.hasValue()
        autoscaling: Exempt
        explanation: &why An autoscaler sets this count, so remove replicas from the manifest.
        scaleDown: {allow: ViaScale}
  - name: any-autoscaled-statefulset
    spec:
      instanceLabel: plimsoll.io/installation
      role:
        workloads: {selector: *all, fallback: true, match: *driven}
        autoscaling: Exempt
        explanation: *why
        scaleDown: {allow: ViaScale}
