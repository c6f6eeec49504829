package report

import (
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// A series ends an hour after its last refusal.
	roleSeriesLife = time.Hour
	// maxRoleSeries bounds a scrape. A refusal that would need one more is counted only in plimsoll_scale_requests_total.
	maxRoleSeries = 10_000
)

var roleRefusalsDesc = prometheus.NewDesc("plimsoll_role_refusals_total",
	"Requests that a role refused, would have refused, or could not judge in time. A series ends an hour after the last.",
	[]string{"namespace", "role", "outcome", "reason"}, nil)

// roleRefusals has series only for the roles that have refused something lately.
type roleRefusals struct {
	mu     sync.Mutex
	counts map[roleSeries]roleCount
}

type roleSeries struct {
	role    types.NamespacedName
	outcome Outcome
	reason  string
}

type roleCount struct {
	total float64
	last  time.Time
}

var byRole = &roleRefusals{counts: map[roleSeries]roleCount{}}

func (r *roleRefusals) add(series roleSeries) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if known, ok := r.counts[series]; ok || len(r.counts) < maxRoleSeries {
		r.counts[series] = roleCount{known.total + 1, time.Now()}
	}
}

// Describe implements prometheus.Collector.
func (*roleRefusals) Describe(descs chan<- *prometheus.Desc) { descs <- roleRefusalsDesc }

// Collect implements prometheus.Collector.
func (r *roleRefusals) Collect(metrics chan<- prometheus.Metric) {
	r.mu.Lock()
	maps.DeleteFunc(r.counts, func(_ roleSeries, c roleCount) bool { return time.Since(c.last) > roleSeriesLife })
	counts := maps.Clone(r.counts)
	r.mu.Unlock()
	for s, c := range counts {
		metrics <- prometheus.MustNewConstMetric(roleRefusalsDesc, prometheus.CounterValue, c.total, s.role.Namespace, s.role.Name, string(s.outcome), s.reason)
	}
}
