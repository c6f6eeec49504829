package controller

import (
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

var (
	rolesDesc    = prometheus.NewDesc("plimsoll_roles", "Registered roles.", nil, nil)
	statesDesc   = prometheus.NewDesc("plimsoll_roles_by_state", "Roles in a state that deserves attention.", []string{"state"}, nil)
	findingsDesc = prometheus.NewDesc("plimsoll_findings", "Findings about autoscalers and rollouts, by type.", []string{"type"}, nil)

	roleStateDesc = prometheus.NewDesc("plimsoll_role_state", "1 for each state of a role that deserves attention. Other roles have no series.",
		[]string{"namespace", "role", "state"}, nil)
	roleFindingsDesc = prometheus.NewDesc("plimsoll_role_findings", "The findings of each role that has any. ScalerNotFound has no role.",
		[]string{"namespace", "role", "type"}, nil)
)

// roleStates says which condition shows each state. An empty reason stands for any.
var roleStates = map[string]metav1.Condition{
	"NotReady":       {Type: plimsoll.ConditionReady, Status: metav1.ConditionFalse},
	"BoundsUnknown":  {Type: plimsoll.ConditionReady, Status: metav1.ConditionFalse, Reason: plimsoll.ReasonBoundsUnknown},
	"OutOfBounds":    {Type: plimsoll.ConditionInBounds, Status: metav1.ConditionFalse},
	"Unguarded":      {Type: plimsoll.ConditionGuarded, Status: metav1.ConditionFalse},
	"BoundsConflict": {Type: plimsoll.ConditionBoundsConflict, Status: metav1.ConditionTrue},
	"Contested":      {Type: plimsoll.ConditionContested, Status: metav1.ConditionTrue},
	"Stopped":        {Type: plimsoll.ConditionStopped, Status: metav1.ConditionTrue},
	"Emergency":      {Type: plimsoll.ConditionEmergency, Status: metav1.ConditionTrue},
}

// gauges counts what the roles' status says, at each scrape.
type gauges struct {
	roles func() []*plimsoll.ScalingRole
	// orphans counts, by namespace, the findings that are in no role's status.
	orphans func() map[string]int
}

// Describe implements prometheus.Collector.
func (gauges) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{rolesDesc, statesDesc, findingsDesc, roleStateDesc, roleFindingsDesc} {
		descs <- desc
	}
}

// Collect implements prometheus.Collector.
func (g gauges) Collect(metrics chan<- prometheus.Metric) {
	roles := g.roles()
	metrics <- gauge(rolesDesc, len(roles))
	for state, shown := range roleStates {
		n := 0
		for _, role := range roles {
			if c := meta.FindStatusCondition(role.Status.Conditions, shown.Type); c != nil && c.Status == shown.Status && (shown.Reason == "" || c.Reason == shown.Reason) {
				n++
				metrics <- gauge(roleStateDesc, 1, role.Namespace, role.Name, state)
			}
		}
		metrics <- gauge(statesDesc, n, state)
	}
	g.collectFindings(roles, metrics)
}

func (g gauges) collectFindings(roles []*plimsoll.ScalingRole, metrics chan<- prometheus.Metric) {
	totals := map[plimsoll.FindingType]int{
		plimsoll.FindingTargetsForbiddenRole: 0, plimsoll.FindingBypassesScaler: 0, plimsoll.FindingRangeOutsideBounds: 0,
		plimsoll.FindingCompetingAutoscalers: 0, plimsoll.FindingCannotScaleDown: 0, plimsoll.FindingScalerNotFound: 0,
		plimsoll.FindingAsksOnce: 0, plimsoll.FindingSurgeAboveLimit: 0,
	}
	for namespace, n := range g.orphans() {
		totals[plimsoll.FindingScalerNotFound] += n
		metrics <- gauge(roleFindingsDesc, n, namespace, "", string(plimsoll.FindingScalerNotFound))
	}
	// Roles that share a group share its findings, which count once in the totals.
	type identity struct {
		namespace string
		plimsoll.Finding
	}
	counted := map[identity]bool{}
	for _, role := range roles {
		own := map[plimsoll.FindingType]int{}
		for _, f := range role.Status.Findings {
			if _, known := totals[f.Type]; !known {
				continue
			}
			if own[f.Type]++; !counted[identity{role.Namespace, f}] {
				counted[identity{role.Namespace, f}] = true
				totals[f.Type]++
			}
		}
		for findingType, n := range own {
			metrics <- gauge(roleFindingsDesc, n, role.Namespace, role.Name, string(findingType))
		}
	}
	for findingType, n := range totals {
		metrics <- gauge(findingsDesc, n, string(findingType))
	}
}

func gauge(desc *prometheus.Desc, value int, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
}
