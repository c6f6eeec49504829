package expression

import (
	"testing"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

func TestOnlyWhatMayReadALargeFieldNeedsTheContent(t *testing.T) {
	for match, want := range map[string]bool{
		"workload.metadata.name == 'a' && 'a' in workload.metadata.labels": false,
		"size(workload.spec.?volumeClaimTemplates.orValue([])) > 0":        false,
		"workload.status.replicas > 0 && owner.spec.template.a":            false,
		"workload.spec.template.metadata.labels.a == 'b'":                  true,
		"has(workload.spec.selector)":                                      true,
		"'a' in workload.metadata.annotations":                             true,
		"workload.metadata.?annotations.?a.hasValue()":                     true,
		"workload.spec['temp' + 'late'] != null":                           true,
		"[workload].all(w, has(w.spec.template))":                          true,
		"size(workload.metadata) > 3":                                      true,
	} {
		if got := NeedsContent(&plimsoll.ScalingRoleSpec{Workloads: plimsoll.Workloads{Match: match}}); got != want {
			t.Errorf("%s: got %t", match, got)
		}
	}
}
