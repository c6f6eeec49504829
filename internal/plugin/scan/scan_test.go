package scan

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/plimsoll-io/plimsoll/artifacts"
	"github.com/plimsoll-io/plimsoll/internal/cluster/discover"
	"github.com/plimsoll-io/plimsoll/internal/plugin/lint"
	"github.com/plimsoll-io/plimsoll/internal/plugin/snapshot"
)

// statefulSets are all in one namespace, which is the worst case. The catalogue recognises every other one.
func statefulSets(n int) (sets, hpas []string) {
	for i := range n {
		sets = append(sets, fmt.Sprintf(`{"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"namespace": "data", "name": "s%d",
"labels": {"app.kubernetes.io/component": %q, "app.kubernetes.io/managed-by": "Helm", "app.kubernetes.io/instance": "s%[1]d"}},
"spec": {"replicas": 3, "volumeClaimTemplates": [{"metadata": {"name": "s-js"}}]}}`, i, []string{"nats", "other"}[i%2]))
		hpas = append(hpas, fmt.Sprintf(`{"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"namespace": "data", "name": "s%d"},
"spec": {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "s%[1]d"}, "maxReplicas": 5}}`, i))
	}
	return sets, hpas
}

// serve stands in for kube-apiserver, so that the time is the scan's own. It serves lists only in pages.
func serve(b *testing.B, lists map[string][]string) snapshot.Cluster {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		items, found := lists[r.URL.Path]
		limit, _ := strconv.Atoi(r.FormValue("limit"))
		if !found || limit == 0 {
			http.NotFound(w, r)
			return
		}
		from, _ := strconv.Atoi(r.FormValue("continue"))
		next := ""
		if from+limit < len(items) {
			next = strconv.Itoa(from + limit)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "List", "metadata": {"continue": %q}, "items": [%s]}`,
			next, strings.Join(items[from:min(from+limit, len(items))], ","))
	}))
	b.Cleanup(server.Close)
	config := &rest.Config{Host: server.URL, QPS: -1}
	return snapshot.Cluster{Finder: discover.Finder{Discovery: discovery.NewDiscoveryClientForConfigOrDie(config), Dynamic: dynamic.NewForConfigOrDie(config)}}
}

// BenchmarkScan shows that the time for each workload does not grow with their number.
func BenchmarkScan(b *testing.B) {
	entries, err := artifacts.Catalogue()
	if err != nil {
		b.Fatal(err)
	}
	for _, n := range []int{1000, 10_000} {
		sets, hpas := statefulSets(n)
		c := serve(b, map[string][]string{"/apis/apps/v1/statefulsets": sets, "/apis/apps/v1/deployments": nil, "/apis/autoscaling/v2/horizontalpodautoscalers": hpas})
		text := strings.Join(sets, "\n") + strings.Join(hpas, "\n")
		run := func(source string, scan func() (*Report, error)) {
			b.Run(fmt.Sprint(source, "/", n), func(b *testing.B) {
				for b.Loop() {
					if report, err := scan(); err != nil {
						b.Fatal(err)
					} else if len(report.Groups) != n || len(report.StarterRoles) != n/2 || len(report.Problems) != n/2 {
						b.Fatalf("%d groups, %d starter roles and %d problems", len(report.Groups), len(report.StarterRoles), len(report.Problems))
					}
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*n), "µs/workload")
			})
		}
		run("cluster", func() (*Report, error) { return Cluster(b.Context(), c, entries, time.Now()) })
		run("files", func() (*Report, error) {
			linter := &lint.Linter{Namespace: "default"}
			readErr := linter.Read("in", strings.NewReader(text))
			report, err := Files(b.Context(), linter, entries, time.Now())
			return report, cmp.Or(readErr, err)
		})
	}
}
