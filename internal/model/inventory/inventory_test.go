package inventory

import (
	"maps"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

func TestIndexesFindWhatAScanWould(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var inv Inventory
		held, roles := map[string]*workloads.Workload{}, map[string]*plimsoll.ScalingRole{}
		word := rapid.SampledFrom([]string{"a", "b", "c"})
		labels := rapid.MapOf(word, word)
		t.Repeat(map[string]func(*rapid.T){
			"put a workload": func(t *rapid.T) {
				w := &workloads.Workload{Kind: workloads.StatefulSet, ObjectMeta: metav1.ObjectMeta{Name: word.Draw(t, "name"), Labels: labels.Draw(t, "labels")}}
				held[w.Name] = w
				inv.PutWorkload(w)
			},
			"put a role": func(t *rapid.T) {
				role := &plimsoll.ScalingRole{ObjectMeta: metav1.ObjectMeta{Name: word.Draw(t, "name")}}
				role.Spec.Workloads = rapid.SampledFrom([]plimsoll.Workloads{
					{Name: word.Draw(t, "workload")},
					{Selector: &metav1.LabelSelector{MatchLabels: labels.Draw(t, "labels")}},
					{Selector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "a", Operator: metav1.LabelSelectorOpDoesNotExist}}}},
				}).Draw(t, "workloads")
				roles[role.Name] = role
				inv.PutRole(role)
			},
			"delete": func(t *rapid.T) {
				name := word.Draw(t, "name")
				delete(held, name)
				delete(roles, name)
				inv.DeleteWorkload(workloads.Key{Kind: workloads.StatefulSet.GroupKind(), Name: name})
				inv.DeleteRole("", name)
			},
			"": func(t *rapid.T) {
				for _, role := range roles {
					selection := Select(role.Spec.Workloads)
					var want []*workloads.Workload
					for _, name := range slices.Sorted(maps.Keys(held)) {
						if selection.Matches(held[name]) {
							want = append(want, held[name])
						}
						if selection.Matches(held[name]) != slices.Contains(inv.RolesSelecting(held[name]), role) {
							t.Fatalf("the roles of workload %s are wrong about %s", name, role.Name)
						}
					}
					if !slices.Equal(want, inv.Selected("", selection)) {
						t.Fatalf("the workloads of role %s are wrong", role.Name)
					}
				}
				if len(held)+len(roles) == 0 && len(inv.Namespaces()) > 0 {
					t.Fatal("an empty namespace is kept")
				}
			},
		})
	})
}

func TestAFenceIsRememberedWhenItsMarkHasGone(t *testing.T) {
	var v Inventory
	version := func(resourceVersion, fence, label string) *workloads.Workload {
		w := &workloads.Workload{Kind: workloads.StatefulSet, Fence: fence}
		w.Namespace, w.Name, w.ResourceVersion, w.Labels = "ns", "a", resourceVersion, map[string]string{"label": label}
		v.PutWorkload(w)
		return w
	}
	first := version("10", "", "x")
	version("21", "20", "x")
	latest := version("22", "", "y")
	if v.Unfenced(latest, "15") || !v.Unfenced(latest, "20") || v.Unfenced(first, "20") {
		t.Error("only the latest version, beside the ledger of its fence or a later one, must count as unfenced")
	}
}
