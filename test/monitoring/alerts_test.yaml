# For promtool. Each alert stays quiet while it should, and then fires.
rule_files: [../../artifacts/chart/files/alerts.yaml]
tests:
  - name: one replica is enough
    interval: 1m
    input_series:
      - {series: 'up{job="plimsoll",instance="a"}', values: 0x30}
      - {series: 'up{job="plimsoll",instance="b"}', values: 1x10 0x20}
    alert_rule_test:
      - {alertname: PlimsollDown, eval_time: 12m}
      - alertname: PlimsollDown
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No Plimsoll replica is up. Scalers do not answer, and namespaces cannot be deleted.
              runbook: docs/runbook.md#plimsolldown
  - name: one kube-apiserver that cannot reach Plimsoll is enough, and other APIs do not count
    interval: 1m
    input_series:
      - {series: 'aggregator_unavailable_apiservice{name="v1alpha1.autoscaling.plimsoll.io",instance="a"}', values: 0x30}
      - {series: 'aggregator_unavailable_apiservice{name="v1alpha1.autoscaling.plimsoll.io",instance="b"}', values: 0x4 1 0x4 1x20}
      - {series: 'aggregator_unavailable_apiservice{name="v1beta1.metrics.k8s.io",instance="a"}', values: 1x30}
    alert_rule_test:
      - {alertname: PlimsollAPIUnavailable, eval_time: 5m}
      - {alertname: PlimsollAPIUnavailable, eval_time: 12m}
      - alertname: PlimsollAPIUnavailable
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: kube-apiserver cannot reach Plimsoll. Scalers do not answer, and namespaces cannot be deleted.
              runbook: docs/runbook.md#plimsollapiunavailable
  - name: a write that passed unchecked is told at once, the first too
    interval: 1m
    input_series:
      - {series: 'apiserver_admission_webhook_fail_open_count{name="statefulsets.apps.open.plimsoll.io"}', values: _x20 1x20 2x20}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="other.example.com"}', values: 0+1x60}
    alert_rule_test:
      - {alertname: PlimsollGuardFailedOpen, eval_time: 15m}
      - alertname: PlimsollGuardFailedOpen
        eval_time: 22m
        exp_alerts: &failedOpen
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: kube-apiserver got no answer from the guard, and went by its list alone.
              runbook: docs/runbook.md#plimsollguardfailedopen
      - {alertname: PlimsollGuardFailedOpen, eval_time: 38m}
      - {alertname: PlimsollGuardFailedOpen, eval_time: 44m, exp_alerts: *failedOpen}
  - name: one burst is not slowness
    interval: 1m
    input_series:
      - {series: 'plimsoll_role_refusals_total{namespace="shop",role="db",outcome="undecided"}', values: 0 300x20 301+1x20}
    alert_rule_test:
      - {alertname: PlimsollGuardSlow, eval_time: 15m}
      - alertname: PlimsollGuardSlow
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, role: db}
            exp_annotations:
              summary: For ten minutes, the guard has been unable to judge some writes to role shop/db in time.
              runbook: docs/runbook.md#plimsollguardslow
  - name: a stop, an audit, an autoscaler on its way and a single refusal do not last
    interval: 1m
    input_series:
      - {series: 'plimsoll_role_refusals_total{namespace="shop",role="db",outcome="clamped",reason="Floor"}', values: 0+4x60}
      - {series: 'plimsoll_role_refusals_total{namespace="shop",role="db",outcome="denied",reason="HardLimit"}', values: 0 1x60}
      - {series: 'plimsoll_role_refusals_total{namespace="shop",role="db",outcome="denied",reason="Stopped"}', values: 0+4x60}
      - {series: 'plimsoll_role_refusals_total{namespace="shop",role="db",outcome="stepping",reason="Unsettled"}', values: 0+4x60}
      - {series: 'plimsoll_role_refusals_total{namespace="shop",role="db",outcome="audited",reason="HardLimit"}', values: 0+4x60}
    alert_rule_test:
      - {alertname: PlimsollLastingRefusal, eval_time: 25m}
      - alertname: PlimsollLastingRefusal
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, role: db, reason: Floor}
            exp_annotations:
              summary: Role shop/db has refused requests for half an hour, with reason Floor.
              runbook: docs/runbook.md#plimsolllastingrefusal
  - name: what both replicas report counts once
    interval: 1m
    input_series:
      - {series: 'plimsoll_role_state{namespace="shop",role="db",state="OutOfBounds",instance="a"}', values: 1x40}
      - {series: 'plimsoll_role_state{namespace="shop",role="db",state="OutOfBounds",instance="b"}', values: 1x40}
      - {series: 'plimsoll_role_state{namespace="shop",role="db",state="BoundsUnknown",instance="a"}', values: _x21 1x20}
      - {series: 'plimsoll_role_state{namespace="shop",role="db",state="NotReady",instance="a"}', values: 1x40}
      - {series: 'plimsoll_role_state{namespace="shop",role="db",state="NotReady",instance="b"}', values: 1x40}
      - {series: 'plimsoll_role_state{namespace="shop",role="db",state="Stopped",instance="a"}', values: 1x40}
      - {series: 'plimsoll_role_findings{namespace="shop",role="db",type="BypassesScaler",instance="a"}', values: 3x40}
      - {series: 'plimsoll_role_findings{namespace="shop",role="db",type="BypassesScaler",instance="b"}', values: 3x40}
      - {series: 'plimsoll_role_findings{cluster="east",namespace="web",type="ScalerNotFound",instance="a"}', values: 1x40}
    alert_rule_test:
      - {alertname: PlimsollOutOfBounds, eval_time: 9m}
      - alertname: PlimsollOutOfBounds
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, role: db}
            exp_annotations: {summary: "Role shop/db is outside its bounds.", runbook: docs/runbook.md#plimsolloutofbounds}
      - {alertname: PlimsollBoundsUnknown, eval_time: 29m}
      - alertname: PlimsollBoundsUnknown
        eval_time: 32m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, role: db}
            exp_annotations: {summary: "An expression of role shop/db cannot be evaluated.", runbook: docs/runbook.md#plimsollboundsunknown}
      - {alertname: PlimsollRoleStuck, eval_time: 29m}
      - alertname: PlimsollRoleStuck
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, role: db, state: NotReady}
            exp_annotations: {summary: "Role shop/db is in state NotReady.", runbook: docs/runbook.md#plimsollrolestuck}
      - {alertname: PlimsollFinding, eval_time: 29m}
      - alertname: PlimsollFinding
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: info, namespace: shop, role: db, type: BypassesScaler}
            exp_annotations: {summary: "Role shop/db has a finding of type BypassesScaler.", runbook: docs/runbook.md#plimsollfinding}
          - exp_labels: {severity: info, cluster: east, namespace: web, type: ScalerNotFound}
            exp_annotations: {summary: "Namespace web has a finding of type ScalerNotFound.", runbook: docs/runbook.md#plimsollfinding}
