package cluster

import (
	"cmp"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

func TestWhichUpdatesWakeTheControllers(t *testing.T) {
	ready := func(sts *appsv1.StatefulSet) { sts.Status.ReadyReplicas++ }
	for name, c := range map[string]struct {
		role   plimsoll.ScalingRoleSpec
		direct []ledger.DirectWrite
		update func(*appsv1.StatefulSet)
		wakes  bool
	}{
		"a pod becomes ready":          {update: ready},
		"beside a rule about the spec": {update: ready, role: plimsoll.ScalingRoleSpec{GroupRules: []plimsoll.GroupRule{{Match: "workload.spec.paused"}}}},
		"beside a rule about the status": {
			update: ready, wakes: true, role: plimsoll.ScalingRoleSpec{GroupRules: []plimsoll.GroupRule{{Match: "workload.status.readyReplicas > 0"}}},
		},
		"while a correction may wait for that": {
			update: ready, wakes: true, role: plimsoll.ScalingRoleSpec{OutOfBounds: plimsoll.OutOfBoundsCorrect, ScaleUp: &plimsoll.StepRules{WhenSettled: true}},
		},
		"and so closes a reservation": {update: ready, wakes: true, direct: []ledger.DirectWrite{{ResourceVersion: "1"}}},
		"and so shows one to be open": {update: ready, wakes: true, direct: []ledger.DirectWrite{{ResourceVersion: "2"}}},
		"a pod is added":              {wakes: true, update: func(sts *appsv1.StatefulSet) { sts.Status.Replicas++ }},
		"the spec changes":            {wakes: true, update: func(sts *appsv1.StatefulSet) { sts.Generation++ }},
		"an annotation is added":      {wakes: true, update: func(sts *appsv1.StatefulSet) { sts.Annotations = map[string]string{"a": ""} }},
	} {
		t.Run(name, func(t *testing.T) {
			h := NewChanges(&inventory.Inventory{}, func(_, _ *workloads.Workload, _ []*plimsoll.ScalingRole) {})
			meta := metav1.ObjectMeta{Namespace: "ns", Name: "a", Generation: 1, ResourceVersion: "1"}
			c.role.Workloads = plimsoll.Workloads{APIVersion: "apps/v1", Kind: "StatefulSet", Name: "a"}
			h.objects.PutRole(&plimsoll.ScalingRole{ObjectMeta: meta, Spec: c.role})
			h.objects.PutLedger(&ledger.Ledger{ObjectMeta: meta, Direct: c.direct})
			updated := &appsv1.StatefulSet{ObjectMeta: meta}
			c.update(updated)
			updated.ResourceVersion = "2"
			before, err := workloads.StatefulSet.From(&appsv1.StatefulSet{ObjectMeta: meta})
			after, laterErr := workloads.StatefulSet.From(updated)
			if err := cmp.Or(err, laterErr); err != nil {
				t.Fatal(err)
			}
			var woken bool
			h.Subscribe(func(Change) { woken = true })
			woken = false
			if h.Workload(before, after); woken != c.wakes {
				t.Errorf("woken is %t", woken)
			}
			if h.objects.Workload(after.Key()) != after {
				t.Error("the cache does not have the new version")
			}
		})
	}
}
