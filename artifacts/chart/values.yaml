image:
  # A released chart names its own image. In a clone, name one that you have built.
  repository: plimsoll
  # Defaults to the digest of a released chart's image, or else to the chart's appVersion.
  tag: ""
  # Such as sha256:0a1b..., in place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

replicas: 2

scalers:
  # false installs the guard, the findings and the controllers with no APIService, so that an
  # outage cannot hang the deletion of a namespace. Read docs/install.md before switching off.
  enabled: true

# The products to protect, from the catalogue: see docs/catalogue.md, or run kubectl plimsoll scan.
products: {}
#  any-autoscaled: {}  # Audit
#  any-stateful:
#    enforceIn: {matchLabels: {stage: production}}  # Audit in other namespaces
#  stackable-hdfs:
#    enforcement: Enforce
#    # Also namespaceSelector, exemptUsers, directWrites, directAutoscalers and removal, as in a template.

# Kinds besides StatefulSets and Deployments. This list drives the RBAC, the guard and the
# admission policies.
extraKinds: []
#  # A kind that roles may select. It must have /scale.
#  - use: Workload
#    group: example.com
#    version: v1                  # the preferred version, or "*" if all have the same counts
#    kind: WorkerPool
#    resource: workerpools
#    replicasPath: .spec.replicas # the CRD's specReplicasPath; without it, every edit of spec meets the guard
#  # An operator's resource, whose fields roles may select with workloads.counts.
#  - {use: Counts, group: monitoring.coreos.com, version: v1, kind: Alertmanager, resource: alertmanagers}
#  # A kind that expressions may read as owner, or as a related object.
#  - use: Owner
#    group: hdfs.stackable.tech
#    kind: HdfsCluster            # needed only for related
#    resource: hdfsclusters

# What expressions see as cluster.singleNode: auto (OpenShift's Infrastructure), single-node
# or multi-node.
topology: auto
# A cap on every group, which never breaks a floor. 0 means none.
maxReplicas: 0
# How often the floor of an emergency that has ended falls by 5%.
recoveryPeriod: 1m
# The users that autoscalers call as. Change KEDA's if it is in another namespace.
# This grants nothing: another autoscaler needs get and update on scalers/scale too.
autoscalerUsers:
  - system:serviceaccount:kube-system:horizontal-pod-autoscaler
  - system:serviceaccount:keda:keda-operator
  # The HPA on GKE.
  - system:vpa-recommender
  # The HPA where controllers have no credentials of their own.
  - system:kube-controller-manager

guard:
  enabled: true
  # A write that would fail without an answer waits three times as long for one.
  timeoutSeconds: 3
  # While Plimsoll is down, Hold fails each write that an enforced role might refuse. Pass lets it through.
  whenDown: Hold
  # Judge a Helm upgrade or rollback before any of it is applied. Plimsoll then sees Helm's records, with their values and Secrets.
  helm: true
  # Namespaces in which no workload can be created while Plimsoll is down. Their roles are held under Pass too.
  failClosedNamespaces: []
  # Namespaces that the guard never sees, besides Plimsoll's own and kube-system.
  excludedNamespaces: []
  # For the two webhook configurations. AKS needs admissions.enforcer/disabled: "true".
  annotations: {}
  # The PEM of a CA. With it, the guard also asks its callers for a client certificate from
  # that CA. kube-apiserver must be set up to send one first: see docs/security.md.
  clientCA: ""
  # The common names that such a certificate may have. Empty means any.
  clientNames: []

certificates:
  # builtin: Plimsoll makes, injects and rotates them.
  # cert-manager: a Certificate, from issuerRef or else from a CA of the chart's own.
  # secret: secretName exists already, and caBundle is the PEM of its CA.
  source: builtin
  secretName: plimsoll-tls
  issuerRef: {}
  caBundle: ""
  # For the upgrade that changes the source to secret, which also needs Helm's --force-conflicts.
  replaceCA: false

service:
  port: 443

# The port on which the pods listen.
port: 8443
# For a control plane that cannot reach pod addresses. The port must then be free on the nodes.
hostNetwork: false

networkPolicy:
  enabled: false
  # The peers that may reach the pods, as in a NetworkPolicy: kube-apiserver and Prometheus.
  from: []
  #  - ipBlock: {cidr: 10.0.0.0/28}
  #  - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}

monitoring:
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor: false
  alerts: false
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false
  # Labels by which Prometheus selects the first two.
  labels: {}
  # Prometheus' ServiceAccount, as {namespace, name}, if it may not get /metrics already.
  serviceAccount: {}
  # The scrape job that the alerts and the dashboard look for. It must scrape Plimsoll alone.
  job: plimsoll
  # Scrape with a token from a Secret of the chart's own, in place of Prometheus' token file.
  # OpenShift's user-workload monitoring needs this.
  tokenSecret: false

# For the OTEL_* variables.
env: []
# Further flags of the server, such as --v=2 or --logging-format=json. --help lists them.
extraArgs: []

resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    memory: 512Mi

# While no replica runs, no namespace in the cluster can be deleted.
priorityClassName: system-cluster-critical
# A ResourceQuota for that class. Without one, GKE admits no such pod outside kube-system.
priorityClassQuota: false
# How long a replica goes on serving after SIGTERM, so that it leaves the Service first.
shutdownDelaySeconds: 10
nodeSelector: {}
tolerations: []
affinity: {}
podLabels: {}
podAnnotations: {}
