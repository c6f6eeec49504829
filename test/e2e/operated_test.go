//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// lake stands in for an operator that applies its groups by name, stops at its first error, and deletes the old ones last.
type lake struct {
	space
	resource *unstructured.Unstructured
	groups   map[string]int
}

// register gives the resource one role, and the workloads another, as Stackable's entries do.
func (l *lake) register(onCounts, onWorkloads string) {
	l.namedRole("counts", `autoscaling: Forbidden, workloads: {apiVersion: test.plimsoll.io/v1, kind: Lake, name: lake,
		counts: {path: .spec.workers.roleGroups.*.replicas, name: "'count-' + key", appliedTo: key}}, `+onCounts)
	l.role(onWorkloads)
}

func (l *lake) edit(groups map[string]int, confirm ...string) error {
	var entries []string
	for name, count := range groups {
		entries = append(entries, fmt.Sprintf("%s: {replicas: %d}", name, count))
	}
	metadata := "name: lake"
	for _, value := range confirm {
		metadata += fmt.Sprintf(", annotations: {plimsoll.io/confirm-scale: %q}", value)
	}
	resource, err := l.applyAs("person", fmt.Sprintf("{apiVersion: test.plimsoll.io/v1, kind: Lake, metadata: {%s}, spec: {workers: {roleGroups: {%s}}}}", metadata, strings.Join(entries, ", ")))
	if err == nil {
		l.resource, l.groups = resource, groups
	}
	return err
}

func (l *lake) operate() {
	l.Helper()
	for _, name := range slices.Sorted(maps.Keys(l.groups)) {
		_, err := l.applyAs("operator", workload{name: name, replicas: l.groups[name], owner: l.resource}.String())
		l.check(err)
	}
	for name := range strings.FieldsSeq(l.kubectl("get sts -o jsonpath={.items[*].metadata.name}")) {
		if _, stays := l.groups[name]; !stays {
			l.kubectl("delete sts " + name)
		}
	}
}

func newLake(t *testing.T, groups map[string]int) *lake {
	l := &lake{space: parallel(t)}
	l.check(l.edit(groups))
	l.operate()
	return l
}

func TestAnEditThatTheOperatorCouldNotCarryOutIsRefused(t *testing.T) {
	t.Parallel()
	for name, limits := range map[string][2]string{"on the counts": {"hardLimit: 1", ""}, "on the workloads": {"", "hardLimit: 1"}} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t, map[string]int{"a": 1})
			l.register(limits[0], limits[1])
			l.contains(fmt.Sprint(l.edit(map[string]int{"b": 1})), "spec.workers.roleGroups.b.replicas: Requested 1 replica, but role", "remove them first")
			for _, groups := range []map[string]int{{"a": 0}, {"b": 1}} {
				l.check(l.edit(groups))
				l.operate()
			}
			l.hasCounts(1)
		})
	}
}

func TestAnEditThatPassedIsCarriedOut(t *testing.T) {
	l := newLake(t, map[string]int{"a": 2, "b": 0})
	l.register("floor: 1", "floor: 2, hardLimit: 2, removal: Confirmed")
	l.contains(fmt.Sprint(l.edit(map[string]int{"a": 1, "b": 0})), "role r has a floor of 2")
	for _, groups := range []map[string]int{{"a": 0, "b": 2}, {"a": 2, "b": 0}, {"a": 1, "b": 1}} {
		l.check(l.edit(groups))
		l.operate()
		l.hasCounts(groups["a"], groups["b"])
	}

	t.Log("An edit that is taken back lets nothing through.")
	l.check(l.edit(map[string]int{"a": 0, "b": 2}))
	l.check(l.edit(map[string]int{"a": 1, "b": 1}))
	l.refused("scale sts/a --replicas=0", "floor of 2")

	t.Log("The resource's confirmation counts for its workload.")
	l.role("removal: Confirmed")
	l.contains(fmt.Sprint(l.edit(map[string]int{"a": 1})), "lakes.test.plimsoll.io/lake plimsoll.io/confirm-scale=b:1-to-0")
	l.check(l.edit(map[string]int{"a": 1}, "b:1-to-0"))
	l.operate()
	l.hasCounts(1)
}
