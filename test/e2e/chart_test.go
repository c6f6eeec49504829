//go:build e2e

package e2e

import (
	"strings"
	"testing"
)

func (s space) render(values string) (string, error) {
	return env.Run(s.Context(), values, "helm", "template", "plimsoll", "artifacts/chart", "--namespace=elsewhere", "--kube-version=1.37.0", "--values=-")
}

func TestChartRejectsBadValuesByField(t *testing.T) {
	s := parallel(t)
	for values, field := range map[string]string{
		"maxReplicas: -1":                             "maxReplicas",
		"topology: small":                             "topology",
		"gaurd: {enabled: false}":                     "gaurd", //nolint:misspell // the slip is the point
		"certificates: {source: secret}":              "caBundle",
		"extraKinds: [{use: Workload, resource: xs}]": "extraKinds",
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
