package controller

import (
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

func TestOnlyRolesInTroubleHaveSeries(t *testing.T) {
	role := func(name string, inBounds metav1.ConditionStatus, found ...plimsoll.Finding) *plimsoll.ScalingRole {
		return &plimsoll.ScalingRole{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}, Status: plimsoll.ScalingRoleStatus{
			Conditions: []metav1.Condition{{Type: plimsoll.ConditionInBounds, Status: inBounds}}, Findings: found,
		}}
	}
	g := gauges{
		roles: func() []*plimsoll.ScalingRole {
			return []*plimsoll.ScalingRole{role("well", metav1.ConditionTrue), role("low", metav1.ConditionFalse, plimsoll.Finding{Type: plimsoll.FindingAsksOnce})}
		},
		orphans: func() map[string]int { return map[string]int{"web": 2} },
	}
	const want = `
# HELP plimsoll_role_findings The findings of each role that has any. ScalerNotFound has no role.
# TYPE plimsoll_role_findings gauge
plimsoll_role_findings{namespace="shop",role="low",type="AsksOnce"} 1
plimsoll_role_findings{namespace="web",role="",type="ScalerNotFound"} 2
# HELP plimsoll_role_state 1 for each state of a role that deserves attention. Other roles have no series.
# TYPE plimsoll_role_state gauge
plimsoll_role_state{namespace="shop",role="low",state="OutOfBounds"} 1
`
	if err := testutil.CollectAndCompare(g, strings.NewReader(want), "plimsoll_role_state", "plimsoll_role_findings"); err != nil {
		t.Error(err)
	}
}
