//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/plimsoll-io/plimsoll/test/cluster"
)

func (s space) render(values string) (string, error) {
	return env.Run(s.Context(), values, "helm", "template", "plimsoll", "artifacts/chart", "--namespace=elsewhere", "--kube-version=1.37.0", "--values=-")
}

// rendered is the chart's manifests, by Kind/name.
type rendered map[string]string

func (s space) manifests(values string) rendered {
	s.Helper()
	out, err := s.render(values)
	s.check(err)
	found := rendered{}
	for document := range strings.SplitSeq(out, "\n---\n") {
		var obj metav1.PartialObjectMetadata
		s.check(yaml.Unmarshal([]byte(document), &obj))
		found[obj.Kind+"/"+obj.Name] = document
	}
	return found
}

// accepted reads a manifest, and has kube-apiserver validate it in the test's namespace.
func (s space) accepted(manifest string, into client.Object) {
	s.Helper()
	s.check(yaml.UnmarshalStrict([]byte(manifest), into))
	into.SetNamespace(s.ns)
	s.check(admin.Create(s.Context(), into, client.DryRunAll))
}

func TestChartRejectsBadValuesByField(t *testing.T) {
	s := parallel(t)
	for values, field := range map[string]string{
		"maxReplicas: -1":                             "maxReplicas",
		"topology: small":                             "topology",
		"gaurd: {enabled: false}":                     "gaurd", //nolint:misspell // the slip is the point
		"certificates: {source: secret}":              "caBundle",
		"extraKinds: [{use: Workload, resource: xs}]": "extraKinds",
		"image: {digest: latest}":                     "digest",
		"port: 443":                                   "port",
		"podLabels: {app.kubernetes.io/name: other}":  "podLabels",
		"guard: {clientCA: /etc/ca.crt}":              "clientCA",
		"guard: {clientNames: [kube-apiserver]}":      "guard.clientCA",
		"networkPolicy: {enabled: true}":              "networkPolicy.from",
		"{hostNetwork: true, networkPolicy: {enabled: true, from: [{podSelector: {}}]}}": "hostNetwork",
		`monitoring: {job: 'a"b'}`: "job",
		// helm upgrade --reuse-values leaves out what the installed chart did not have.
		"scalers: null": "scalers", "port: null": "port", "monitoring: {job: null}": "job",
	} {
		if out, err := s.render(values); err == nil || !strings.Contains(out, field) {
			t.Errorf("%s gave %v, which does not name %s", values, err, field)
		}
	}
}

// cert-manager and the Prometheus Operator do not run here, so their objects are only rendered.
func TestChartRendersForOtherOperators(t *testing.T) {
	s := parallel(t)
	out, err := s.render("{certificates: {source: cert-manager}, monitoring: {serviceMonitor: true, alerts: true, dashboard: true}}")
	s.check(err)
	s.contains(out, "dnsNames: [plimsoll.elsewhere.svc]", "kind: ServiceMonitor", "alert: PlimsollDown", "grafana_dashboard")
	// The APIService and the two webhook configurations.
	s.equal(3, strings.Count(out, "cert-manager.io/inject-ca-from: elsewhere/plimsoll"))
	s.equal(0, strings.Count(out, "--issue-certs")+strings.Count(out, "insecureSkip"))
}

func TestChartWithoutScalers(t *testing.T) {
	s := parallel(t)
	chart := s.manifests("{scalers: {enabled: false}, monitoring: {alerts: true}}")
	s.contains(chart["Deployment/plimsoll"], "--scalers=false")
	s.contains(chart["PrometheusRule/plimsoll"], "Direct writes that a role might refuse fail")
	for name, manifest := range chart {
		if !strings.HasPrefix(name, "CustomResourceDefinition/") && strings.Contains(manifest, "autoscaling.plimsoll.io") {
			t.Errorf("%s is still about Scalers:\n%s", name, manifest)
		}
	}
}

// None of these clusters is at hand, so kube-apiserver only validates what is rendered for them.
func TestChartForManagedClusters(t *testing.T) {
	s := parallel(t)
	digest := "sha256:" + strings.Repeat("0a", 32)
	chart := s.manifests(`{priorityClassQuota: true, hostNetwork: true, port: 10270, image: {digest: "` + digest + `"}, podLabels: {team: platform},
		affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: infra, operator: Exists}]}]}}},
		certificates: {source: cert-manager}, guard: {annotations: {admissions.enforcer/disabled: "true"}},
		monitoring: {serviceMonitor: true, tokenSecret: true, job: platform/plimsoll}}`)

	var deployment appsv1.Deployment
	s.accepted(chart["Deployment/plimsoll"], &deployment)
	pod := deployment.Spec.Template
	server := pod.Spec.Containers[0]
	s.equal("plimsoll@"+digest, server.Image)
	s.equal(map[string]string{"app.kubernetes.io/name": "plimsoll", "team": "platform"}, pod.Labels)
	s.contains(pod.Spec.Affinity.String(), "infra")
	s.equal([]any{true, corev1.DNSClusterFirstWithHostNet, int32(10270), 1},
		[]any{pod.Spec.HostNetwork, pod.Spec.DNSPolicy, server.Ports[0].ContainerPort, deployment.Spec.Strategy.RollingUpdate.MaxUnavailable.IntValue()})
	s.contains(strings.Join(server.Args, " "), "--secure-port=10270", "system:vpa-recommender")

	var quota corev1.ResourceQuota
	s.accepted(chart["ResourceQuota/plimsoll"], &quota)
	s.equal([]string{pod.Spec.PriorityClassName}, quota.Spec.ScopeSelector.MatchExpressions[0].Values)

	for _, kind := range []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"} {
		s.contains(chart[kind+"/plimsoll"], `admissions.enforcer/disabled: "true"`, "cert-manager.io/inject-ca-from")
	}

	var token corev1.Secret
	s.accepted(chart["Secret/plimsoll-metrics-token"], &token)
	account := token.Annotations[corev1.ServiceAccountNameKey]
	s.accepted(chart["ServiceAccount/"+account], new(corev1.ServiceAccount))
	s.contains(chart["ClusterRoleBinding/plimsoll:metrics"], fmt.Sprintf(`namespace: "elsewhere", name: %q`, account))
	s.contains(chart["ServiceMonitor/plimsoll"], "credentials: {name: "+token.Name, `targetLabel: job, replacement: "platform/plimsoll"`)
	s.equal(false, strings.Contains(chart["ServiceMonitor/plimsoll"], "File:"))
}

func TestChartKeepsStrangersFromTheGuard(t *testing.T) {
	s := parallel(t)
	ca := cluster.NewAuthority("clients").PEM
	chart := s.manifests(fmt.Sprintf(`{guard: {clientCA: %q, clientNames: [a, b]}, port: 9443,
		networkPolicy: {enabled: true, from: [{ipBlock: {cidr: 192.0.2.0/28}}]}}`, ca))

	var deployment appsv1.Deployment
	s.accepted(chart["Deployment/plimsoll"], &deployment)
	pod := deployment.Spec.Template
	server, volume := pod.Spec.Containers[0], pod.Spec.Volumes[1]
	var mounted corev1.ConfigMap
	s.accepted(chart["ConfigMap/"+volume.ConfigMap.Name], &mounted)
	s.equal(map[string]string{"ca.crt": string(ca)}, mounted.Data)
	s.equal(volume.Name, server.VolumeMounts[1].Name)
	s.contains(strings.Join(server.Args, " "), "--guard-client-ca-file="+server.VolumeMounts[1].MountPath+"/ca.crt", "--guard-client-names=a,b")

	var policy networkingv1.NetworkPolicy
	s.accepted(chart["NetworkPolicy/plimsoll"], &policy)
	s.equal(pod.Labels, policy.Spec.PodSelector.MatchLabels)
	s.equal(server.Ports[0].ContainerPort, policy.Spec.Ingress[0].Ports[0].Port.IntVal)
	s.equal("192.0.2.0/28", policy.Spec.Ingress[0].From[0].IPBlock.CIDR)
}
