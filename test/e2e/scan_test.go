//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/plimsoll-io/plimsoll/internal/plugin/scan"
)

const airflowRedis = "tier: airflow, component: redis, release: flow"

// scanned runs a scan, and returns the state of each group with its report.
func (s space) scanned(flags string) (states string, report scan.Report) {
	s.Helper()
	s.check(json.Unmarshal([]byte(s.kubectl("plimsoll scan -o json "+flags)), &report))
	for _, g := range report.Groups {
		states += fmt.Sprintf(" %s=%s", g.Name, g.State)
	}
	return strings.TrimSpace(states), report
}

func TestScanLeadsToProtection(t *testing.T) {
	s := parallel(t)
	s.groups(3)
	s.role("floor: 4")
	s.awaitListed("r")
	s.apply("%s", workload{name: "other", replicas: 3, labels: "app: other"})
	s.apply("%s", workload{name: "redis", replicas: 2, labels: airflowRedis})
	s.apply("%s", workload{kind: "Pool", name: "pool", replicas: 2, labels: "app: other"})
	s.temporary("%s", hpa("apiVersion: apps/v1, kind: StatefulSet, name: other", 2, 9))

	states, report := s.scanned("")
	s.equal("a=Protected other=Recognised pool=Unprotected redis=Recognised", states)
	s.equal(scan.Installed, report.Plimsoll)
	s.equal(0, len(report.Unread))
	s.contains(s.kubectl("plimsoll scan"), "hpa/h", "any-autoscaled", "kind: Pool", "role r has a floor of 4, but the count is 3", "hard limit of 1, but the count is 2")

	_, err := s.try(s.kubectl("plimsoll scan --starter-roles"), "apply", "-f", "-")
	s.check(err)
	s.awaitCondition("other", "Ready", "Auditing")
	s.awaitCondition("pool", "Ready", "Auditing")
	states, _ = s.scanned("")
	s.equal("a=Protected other=Audited pool=Audited redis=Recognised", states)

	// Without the roles, nothing may be called unprotected.
	s.kubectl("create role workloads --verb=list --resource=statefulsets,deployments")
	s.kubectl("create rolebinding workloads --role=workloads --user=narrow")
	s.awaitListing("narrow")
	states, report = s.scanned("--as=narrow")
	s.equal("a=Unknown other=Unknown redis=Recognised", states)
	s.equal(0, len(report.StarterRoles))
	s.contains(s.kubectl("plimsoll scan --as=narrow"), "Not read",
		`cannot list resource "scalingroles"`, `cannot list resource "horizontalpodautoscalers"`, `cannot list resource "scaledobjects"`)
	s.refused("plimsoll scan --values --as=narrow", "would switch off the entries that are on")
}

// awaitListing waits for the authorizer to learn of a binding.
func (s space) awaitListing(user string) {
	s.eventually(func() error {
		_, err := s.try("", "get", "statefulsets", "--as="+user)
		return err
	})
}

func TestScanWithoutPlimsollOnlyReadsAndInPages(t *testing.T) {
	s := parallel(t)
	s.groups(1, 1)
	s.apply("%s", workload{name: "redis", replicas: 1, labels: airflowRedis})
	s.kubectl("create rolebinding viewer --clusterrole=view --user=viewer")
	s.awaitListing("viewer")

	// The proxy asks for another API group in Plimsoll's place, so the answers are those that
	// kube-apiserver gives when a CRD is absent. It also makes every page hold one object.
	target, err := url.Parse(env.Admin.Host)
	s.check(err)
	transport, err := rest.TransportFor(env.User("viewer"))
	s.check(err)
	var continued atomic.Int32
	proxy := httptest.NewServer(&httputil.ReverseProxy{Transport: transport, Rewrite: func(r *httputil.ProxyRequest) {
		if r.SetURL(target); r.In.Method != http.MethodGet {
			t.Errorf("scan sent %s %s", r.In.Method, r.In.URL)
		}
		r.Out.URL.Path = strings.Replace(r.Out.URL.Path, "/apis/plimsoll.io", "/apis/absent.example.com", 1)
		r.Out.URL.RawQuery = strings.Replace(r.Out.URL.RawQuery, "limit=500", "limit=1", 1)
		if r.In.URL.Query().Has("continue") {
			continued.Add(1)
		}
	}})
	defer proxy.Close()

	states, report := s.scanned("--server=" + proxy.URL)
	s.equal("a=Unprotected b=Unprotected redis=Recognised", states)
	s.equal(scan.NotInstalled, report.Plimsoll)
	s.equal(int32(2), continued.Load())
	s.equal(false, strings.Contains(fmt.Sprint(report.Unread), "scalingrole"))
}

func TestHelmTakesTheValuesThatScanPrints(t *testing.T) {
	s := parallel(t)
	s.apply("%s", workload{kind: "Deployment", name: "a", replicas: 1, labels: "tier: airflow, component: scheduler, release: flow"})
	s.temporary("%s", hpa("apiVersion: apps/v1, kind: Deployment, name: a", 1, 3))
	rendered, err := env.Run(t.Context(), s.kubectl("plimsoll scan --values"), "helm", "template", "plimsoll", "artifacts/chart", "--kube-version=1.37.0", "-f", "-")
	s.check(err)
	s.contains(rendered, "airflow-scheduler", "directAutoscalers: Redirect")

	// With what the chart installs, the workload has its role and there is nothing left to add.
	manifests := rendered + "\n---\n" + s.kubectl("get deployments,hpa -o yaml")
	out, err := s.try(manifests, "plimsoll", "scan", "-f", "-")
	s.check(err)
	s.contains(out, "Audited: 1.")
	s.equal(false, strings.Contains(out, "products:") || strings.Contains(out, "Problems:"))
}
