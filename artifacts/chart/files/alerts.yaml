groups:
  - name: plimsoll
    rules:
      - alert: PlimsollDown
        expr: absent(up{job="plimsoll"} == 1)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No Plimsoll replica is up. Scalers do not answer, and namespaces cannot be deleted.
          runbook: docs/runbook.md#plimsolldown
      # The series is kube-apiserver's. It shows replicas that are up but cannot be reached from there.
      - alert: PlimsollAPIUnavailable
        expr: max by (cluster) (aggregator_unavailable_apiservice{name="v1alpha1.autoscaling.plimsoll.io"}) > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: kube-apiserver cannot reach Plimsoll. Scalers do not answer, and namespaces cannot be deleted.
          runbook: docs/runbook.md#plimsollapiunavailable
      # The series is kube-apiserver's. Each is a write that the guard did not answer about.
      # It first appears at 1, which increase() alone would miss.
      - alert: PlimsollGuardFailedOpen
        expr: >-
          sum by (cluster) (increase(apiserver_admission_webhook_fail_open_count{name=~".+[.]open[.]plimsoll[.]io"}[10m])) > 0 or
          sum by (cluster) (apiserver_admission_webhook_fail_open_count{name=~".+[.]open[.]plimsoll[.]io"} unless apiserver_admission_webhook_fail_open_count offset 10m) > 0
        labels:
          severity: warning
        annotations:
          summary: kube-apiserver got no answer from the guard, and went by its list alone.
          runbook: docs/runbook.md#plimsollguardfailedopen
      - alert: PlimsollGuardSlow
        expr: sum by (cluster, namespace, role) (rate(plimsoll_role_refusals_total{outcome="undecided"}[5m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: For ten minutes, the guard has been unable to judge some writes to role {{ $labels.namespace }}/{{ $labels.role }} in time.
          runbook: docs/runbook.md#plimsollguardslow
      - alert: PlimsollLastingRefusal
        expr: sum by (cluster, namespace, role, reason) (rate(plimsoll_role_refusals_total{outcome=~"clamped|denied",reason!="Stopped"}[5m])) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Role {{ $labels.namespace }}/{{ $labels.role }} has refused requests for half an hour, with reason {{ $labels.reason }}.
          runbook: docs/runbook.md#plimsolllastingrefusal
      - alert: PlimsollOutOfBounds
        expr: max by (cluster, namespace, role) (plimsoll_role_state{state="OutOfBounds"}) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Role {{ $labels.namespace }}/{{ $labels.role }} is outside its bounds.
          runbook: docs/runbook.md#plimsolloutofbounds
      - alert: PlimsollBoundsUnknown
        expr: max by (cluster, namespace, role) (plimsoll_role_state{state="BoundsUnknown"}) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: An expression of role {{ $labels.namespace }}/{{ $labels.role }} cannot be evaluated.
          runbook: docs/runbook.md#plimsollboundsunknown
      - alert: PlimsollRoleStuck
        expr: max by (cluster, namespace, role, state) (plimsoll_role_state{state=~"NotReady|BoundsConflict|Contested"}) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Role {{ $labels.namespace }}/{{ $labels.role }} is in state {{ $labels.state }}.
          runbook: docs/runbook.md#plimsollrolestuck
      - alert: PlimsollFinding
        expr: max by (cluster, namespace, role, type) (plimsoll_role_findings) > 0
        for: 30m
        labels:
          severity: info
        annotations:
          summary: "{{ if $labels.role }}Role {{ $labels.namespace }}/{{ $labels.role }}{{ else }}Namespace {{ $labels.namespace }}{{ end }} has a finding of type {{ $labels.type }}."
          runbook: docs/runbook.md#plimsollfinding
