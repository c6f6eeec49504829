package report

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-base/metrics/legacyregistry"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
)

// Registry holds Plimsoll's own series. Only those of a role in trouble have a name that users
// choose, so their number does not grow with the cluster.
var Registry = prometheus.NewRegistry()

// The counters and histograms. Gauges are computed when they are scraped.
var (
	Requests = promauto.With(Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "plimsoll_scale_requests_total",
		Help: "Requests to change a count, through a Scaler or past the guard, by outcome and by the bound that decided.",
	}, []string{"outcome", "reason"})

	RequestDuration = promauto.With(Registry).NewHistogram(prometheus.HistogramOpts{
		Name:    "plimsoll_scale_request_duration_seconds",
		Help:    "Time taken to answer a write to a Scaler.",
		Buckets: prometheus.ExponentialBuckets(0.0005, 2, 16),
	})

	Moves = promauto.With(Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "plimsoll_moves_total",
		Help: "Counts that Plimsoll has changed by itself, by reason.",
	}, []string{"reason"})

	undecided = promauto.With(Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "plimsoll_guard_undecided_total",
		Help: "Direct writes to registered workloads that the guard could not judge in time, by what it answered.",
	}, []string{"answer"})

	ReportsDropped = promauto.With(Registry).NewCounter(prometheus.CounterOpts{
		Name: "plimsoll_reports_dropped_total",
		Help: "Events and status updates that were given up, because too many were waiting or the write failed.",
	})
)

// The answers to a write that could not be judged: a 429, or a pass under Audit or Warn.
const (
	UndecidedRetry  = "retry"
	UndecidedPassed = "passed"
)

func init() {
	undecided.WithLabelValues(UndecidedRetry)
	undecided.WithLabelValues(UndecidedPassed)
	Registry.MustRegister(byRole)
}

// CountUndecided counts a direct write that the guard could not judge under a role in time.
func CountUndecided(role types.NamespacedName, answer string) {
	undecided.WithLabelValues(answer).Inc()
	byRole.add(roleSeries{role: role, outcome: "undecided"})
}

// MetricsHandler serves Plimsoll's series and the libraries' as one page. component-base
// and controller-runtime each have a registry. Both describe the process, which is taken once,
// and each has work queues of its own under the same names.
func MetricsHandler() http.Handler {
	gather := func() (all []*dto.MetricFamily, err error) {
		for _, registry := range []prometheus.Gatherer{Registry, legacyregistry.DefaultGatherer, ctrlmetrics.Registry} {
			families, failure := registry.Gather()
			err = errors.Join(err, failure)
			for _, family := range families {
				if i := slices.IndexFunc(all, func(f *dto.MetricFamily) bool { return f.GetName() == family.GetName() }); i < 0 {
					all = append(all, family)
				} else if strings.HasPrefix(family.GetName(), "workqueue_") {
					all[i].Metric = append(all[i].Metric, family.GetMetric()...)
				}
			}
		}
		return all, err
	}
	return promhttp.HandlerFor(prometheus.GathererFunc(gather), promhttp.HandlerOpts{})
}
