product: Alertmanager
installer: The Prometheus Operator
version: "0.93.0"
refuses: An unconfirmed step to 0
ranAgainst: manifests
kinds:
  - {use: Counts, group: monitoring.coreos.com, version: v1, kind: Alertmanager, resource: alertmanagers}
templates:
  # Its replicas gossip their silences, and any one of them can send. So all but the last may go.
  - name: alertmanager
    spec:
      instanceLabel: plimsoll.io/installation
      role:
        workloads:
          apiVersion: monitoring.coreos.com/v1
          kind: Alertmanager
          selector:
            matchExpressions:
              - {key: plimsoll.io/ignore, operator: DoesNotExist}
          counts:
            path: .spec.replicas
            name: "'alertmanager-' + workload.metadata.name"
            runBy: StatefulSet
        autoscaling: Allowed
        explanation: With no Alertmanager, no alert is sent, not even one about that.
        scaleDown:
          onlyIf:
            - {rule: step.to > 0, message: The last replica would go.}
