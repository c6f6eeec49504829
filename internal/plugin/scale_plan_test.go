package plugin

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/internal/plugin/snapshot"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

func TestTheWayDownFromFiveIsForeseen(t *testing.T) {
	majority := plimsoll.StepRules{MaxStep: new(int32(1)), WhenSettled: true, KeepReady: plimsoll.KeepReadyMajority}
	for _, tt := range []struct {
		rules           plimsoll.StepRules
		o               scaleOptions
		steps, obstacle string
	}{
		{majority, scaleOptions{replicas: 3}, "[{5 4 false} {4 3 false}]", ""},
		{majority, scaleOptions{replicas: 1}, "[{5 4 false} {4 3 false}]", "a majority of 5"},
		{majority, scaleOptions{replicas: 0}, "[]", "floor of 1"},
		{majority, scaleOptions{replicas: 2, confirm: true}, "[{5 3 true} {3 2 false}]", ""},
		{plimsoll.StepRules{Allow: plimsoll.AllowConfirmed}, scaleOptions{replicas: 3}, "[]", "add --confirm"},
		{plimsoll.StepRules{Allow: plimsoll.AllowNever}, scaleOptions{replicas: 3, confirm: true}, "[]", "never scales down"},
	} {
		s := &snapshot.Snapshot{ListPods: func(context.Context, *workloads.Workload) ([]corev1.Pod, error) { return nil, nil }}
		s.Inventory.PutWorkload(&workloads.Workload{Kind: workloads.StatefulSet, Replicas: 5, ObjectMeta: metav1.ObjectMeta{Name: "a"}})
		s.Inventory.PutRole(&plimsoll.ScalingRole{ObjectMeta: metav1.ObjectMeta{Name: "r"}, Spec: plimsoll.ScalingRoleSpec{
			Workloads: plimsoll.Workloads{Name: "a"}, Bounds: plimsoll.Bounds{Floor: 1}, ScaleDown: &tt.rules,
		}})
		subject, err := findSubject(t.Context(), s, "", "a")
		if err != nil {
			t.Fatal(err)
		}
		steps, obstacle := foresee(subject, planStep(subject, editGroups(subject.State(), settle), tt.o), tt.o)
		if fmt.Sprint(steps) != tt.steps || (obstacle == "") != (tt.obstacle == "") || !strings.Contains(obstacle, tt.obstacle) {
			t.Errorf("%+v: got %.200s and %q; want %s and %q", tt.o, fmt.Sprint(steps), obstacle, tt.steps, tt.obstacle)
		}
	}
}
