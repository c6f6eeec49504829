//go:build monitoring

// Package monitoring tests the alerts and the dashboard with the real Prometheus.
package monitoring

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	prometheusv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/yaml"

	"github.com/plimsoll-io/plimsoll/test/cluster"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) []byte {
	data, err := os.ReadFile(filepath.Join(cluster.Root(), path))
	check(t, err)
	return data
}

type rule struct {
	Alert, Expr string
	Annotations struct{ Runbook string }
}

func alerts(t *testing.T) []rule {
	var file struct{ Groups []struct{ Rules []rule } }
	check(t, yaml.Unmarshal(read(t, "artifacts/chart/files/alerts.yaml"), &file))
	return file.Groups[0].Rules
}

func promtool(t *testing.T, tests string) {
	t.Helper()
	if out, err := exec.CommandContext(t.Context(), "promtool", "test", "rules", tests).CombinedOutput(); err != nil {
		t.Errorf("promtool: %v\n%s", err, out)
	}
}

func TestChartLooksForTheJobThatTheUserNames(t *testing.T) {
	helm, err := cluster.Tool(t.Context(), "helm", os.Stderr)
	check(t, err)
	render := func(value string, into any) {
		out, err := exec.CommandContext(t.Context(), helm, "template", filepath.Join(cluster.Root(), "artifacts", "chart"), "--kube-version=1.37.0",
			"--show-only=templates/monitoring.yaml", "--set=monitoring.job=platform/bounds,monitoring."+value+"=true").Output()
		check(t, err)
		check(t, yaml.Unmarshal(out, into))
	}
	renamed := strings.NewReplacer(`job="plimsoll"`, `job="platform/bounds"`, `job=\"plimsoll\"`, `job=\"platform/bounds\"`,
		"../../artifacts/chart/files/", "")

	var rules struct{ Spec json.RawMessage }
	render("alerts", &rules)
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "alerts.yaml"), rules.Spec, 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "tests.yaml"), []byte(renamed.Replace(string(read(t, "test/monitoring/alerts_test.yaml")))), 0o600))
	promtool(t, filepath.Join(dir, "tests.yaml"))

	var dashboard struct{ Data map[string]string }
	render("dashboard", &dashboard)
	if got := dashboard.Data["plimsoll.json"]; got != renamed.Replace(string(read(t, "artifacts/chart/files/dashboard.json"))) || !strings.Contains(got, "platform/bounds") {
		t.Errorf("the dashboard does not follow the job:\n%s", got)
	}
}

func TestAlerts(t *testing.T) {
	promtool(t, "alerts_test.yaml")
	runbook, tests := string(read(t, "docs/runbook.md")), string(read(t, "test/monitoring/alerts_test.yaml"))
	for _, a := range alerts(t) {
		if !strings.Contains(runbook, "\n## "+a.Alert+"\n") || a.Annotations.Runbook != "docs/runbook.md#"+strings.ToLower(a.Alert) {
			t.Errorf("%s does not lead to its entry in the runbook", a.Alert)
		}
		if !strings.Contains(tests, "alertname: "+a.Alert+"\n") {
			t.Errorf("no test makes %s fire", a.Alert)
		}
	}
}

func TestEveryQueryFindsRealSeries(t *testing.T) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	check(t, yaml.Unmarshal(read(t, "artifacts/chart/files/dashboard.json"), &dashboard))
	// A query that falls back to 0 would find that whatever it asked.
	variables := strings.NewReplacer("$__rate_interval", "1m", "$cluster", ".*", "$namespace", "default", " or vector(0)", "")
	var queries []string
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, variables.Replace(target.Expr))
		}
	}
	if len(queries) == 0 {
		t.Fatal("the dashboard has no queries")
	}
	for _, a := range alerts(t) {
		// The alerts are asked without their conditions. The end-to-end tests make the guard run out of time.
		queries = append(queries, regexp.MustCompile(`^absent| > 0$|outcome="undecided"`).ReplaceAllString(a.Expr, ""))
	}

	prometheus := scrape(t)
	for _, query := range queries {
		var found model.Value
		var failure error
		if wait.PollUntilContextTimeout(t.Context(), 200*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
			found, _, failure = prometheus.Query(ctx, query, time.Now())
			return failure == nil && len(found.(model.Vector)) > 0, nil
		}) != nil {
			t.Fatalf("%s finds nothing: %v", query, failure)
		}
	}
}

// makeTrouble has roles be out of bounds, fail, have a finding and refuse, since only such roles have series.
func makeTrouble(t *testing.T, c *cluster.Cluster) {
	const role = "\n---\n{apiVersion: plimsoll.io/v1alpha1, kind: ScalingRole, metadata: {name: %s}, spec: {workloads: {name: datanode}, autoscaling: Allowed, %s}}"
	check(t, c.Apply(t.Context(), string(read(t, "docs/tour/hpa.yaml"))+fmt.Sprintf(role, "high", "hardLimit: 2")+fmt.Sprintf(role, "failing", "hardLimitExpression: 1/0")))
	check(t, wait.PollUntilContextTimeout(t.Context(), 200*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		out, _ := c.Run(ctx, "", "kubectl", "scale", "scaler/datanode", "--replicas=1")
		return strings.Contains(out, "granted"), nil
	}))
}

// scrape starts a cluster, and a Prometheus that reaches it as the chart's ServiceMonitor would.
// It scrapes kube-apiserver too.
func scrape(t *testing.T) prometheusv1.API {
	ctx, dir := t.Context(), t.TempDir()
	c, err := cluster.Start(ctx, cluster.Options{
		Dir: dir, NoControllers: true, Values: []string{"monitoring: {serviceAccount: {namespace: default, name: prometheus}}"},
	})
	check(t, err)
	t.Cleanup(c.Stop)
	_, err = c.Run(ctx, "", "kubectl", "create", "serviceaccount", "prometheus")
	check(t, err)
	// kube-apiserver has no series for calls that failed open until one has.
	c.KillReplicas()
	_, err = c.Run(ctx, "", "kubectl", "apply", "-f", "docs/tour/datanode.yaml")
	check(t, err)
	check(t, c.StartReplicas(ctx))
	// A queue has no series until something has been in it.
	_, err = c.Run(ctx, "", "kubectl", "apply", "-f", "docs/tour/role.yaml")
	check(t, err)
	makeTrouble(t, c)
	account, err := c.ServiceAccount(ctx, "default", "prometheus")
	check(t, err)
	var targets []string
	for _, r := range c.Replicas {
		account, err = r.Direct(ctx, account)
		check(t, err)
		targets = append(targets, strings.TrimPrefix(account.Host, "https://"))
	}
	check(t, os.WriteFile(filepath.Join(dir, "ca.crt"), account.CAData, 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "cluster-ca.crt"), c.Admin.CAData, 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "prometheus.yaml"), fmt.Appendf(nil, `scrape_configs:
  - {job_name: plimsoll, scrape_interval: 1s, scheme: https, bearer_token: %s, tls_config: {ca_file: ca.crt, server_name: %s}, static_configs: [{targets: ["%s"]}]}
  - {job_name: apiserver, scrape_interval: 5s, scheme: https, bearer_token: %[1]s, tls_config: {ca_file: cluster-ca.crt}, static_configs: [{targets: [%[4]q]}]}`,
		account.BearerToken, account.ServerName, strings.Join(targets, `", "`), strings.TrimPrefix(c.Admin.Host, "https://")), 0o600))

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	check(t, err)
	listener.Close()
	server := exec.CommandContext(ctx, "prometheus", "--config.file=prometheus.yaml", "--storage.tsdb.path=data", "--web.listen-address="+listener.Addr().String())
	server.Dir = dir
	check(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	client, err := api.NewClient(api.Config{Address: "http://" + listener.Addr().String()})
	check(t, err)
	return prometheusv1.NewAPI(client)
}
