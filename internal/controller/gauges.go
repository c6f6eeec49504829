package controller

import (
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

var (
	rolesDesc    = prometheus.NewDesc("plimsoll_roles", "Registered roles.", nil, nil)
	statesDesc   = prometheus.NewDesc("plimsoll_roles_by_state", "Roles in a state that deserves attention.", []string{"state"}, nil)
	findingsDesc = prometheus.NewDesc("plimsoll_findings", "Findings about autoscalers and rollouts, by type.", []string{"type"}, nil)
)

// gauges counts what the roles' status says, at each scrape.
type gauges struct {
	inventory *inventory.Inventory
	// orphans counts the findings that are in no role's status.
	orphans func() int
}

// Describe implements prometheus.Collector.
func (g gauges) Describe(descs chan<- *prometheus.Desc) { prometheus.DescribeByCollect(g, descs) }

// Collect implements prometheus.Collector.
func (g gauges) Collect(metrics chan<- prometheus.Metric) {
	states := map[string]int{"NotReady": 0, "BoundsUnknown": 0, "OutOfBounds": 0, "Unguarded": 0}
	whileTrue := []string{plimsoll.ConditionBoundsConflict, plimsoll.ConditionContested, plimsoll.ConditionStopped, plimsoll.ConditionEmergency}
	for _, state := range whileTrue {
		states[state] = 0
	}
	found := map[plimsoll.FindingType]int{
		plimsoll.FindingTargetsForbiddenRole: 0, plimsoll.FindingBypassesScaler: 0, plimsoll.FindingRangeOutsideBounds: 0,
		plimsoll.FindingCompetingAutoscalers: 0, plimsoll.FindingCannotScaleDown: 0, plimsoll.FindingScalerNotFound: g.orphans(),
		plimsoll.FindingAsksOnce: 0, plimsoll.FindingSurgeAboveLimit: 0,
	}
	// Roles that share a group share its findings.
	type identity struct {
		namespace string
		plimsoll.Finding
	}
	counted := map[identity]bool{}
	all := g.inventory.AllRoles()
	for _, role := range all {
		conditions := role.Status.Conditions
		if meta.IsStatusConditionFalse(conditions, plimsoll.ConditionReady) {
			states["NotReady"]++
			if meta.FindStatusCondition(conditions, plimsoll.ConditionReady).Reason == plimsoll.ReasonBoundsUnknown {
				states["BoundsUnknown"]++
			}
		}
		if meta.IsStatusConditionFalse(conditions, plimsoll.ConditionInBounds) {
			states["OutOfBounds"]++
		}
		if meta.IsStatusConditionFalse(conditions, plimsoll.ConditionGuarded) {
			states["Unguarded"]++
		}
		for _, state := range whileTrue {
			if meta.IsStatusConditionTrue(conditions, state) {
				states[state]++
			}
		}
		for _, f := range role.Status.Findings {
			if _, known := found[f.Type]; known && !counted[identity{role.Namespace, f}] {
				counted[identity{role.Namespace, f}] = true
				found[f.Type]++
			}
		}
	}
	metrics <- prometheus.MustNewConstMetric(rolesDesc, prometheus.GaugeValue, float64(len(all)))
	for state, n := range states {
		metrics <- prometheus.MustNewConstMetric(statesDesc, prometheus.GaugeValue, float64(n), state)
	}
	for findingType, n := range found {
		metrics <- prometheus.MustNewConstMetric(findingsDesc, prometheus.GaugeValue, float64(n), string(findingType))
	}
}
