//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/test/scaleclient"
)

func (s space) awaitFloor(role string, want int32) {
	s.Helper()
	s.awaitRole(role, func(status plimsoll.ScalingRoleStatus) error { return differ(want, status.Floor) })
}

func TestAPersonGetsTheNewRolesAnswer(t *testing.T) {
	for name, counts := range map[string][]int{"one group": {5}, "three groups": {5, 0, 0}} {
		t.Run(name, func(t *testing.T) {
			s := alone(t)
			s.groups(counts...)
			s.role("floor: 1")
			s.grants("a", 6, 6)
			// From here on, no cache hears of an edit.
			roleGate.Lock()
			defer roleGate.Unlock()
			s.apply("%s", roleManifest("r", "floor: 5"))
			s.fails(s.direct("a").Set(t.Context(), 2), http.StatusForbidden, "floor of 5")
			s.grants("a", 2, 5, "floor of 5")
			s.apply("%s", roleManifest("r", "floor: 0"))
			s.check(s.direct("a").Set(t.Context(), 1).Err)
			s.grants("a", 0, 0)
		})
	}
}

func TestAnEditBringsInAGroupThatNoCacheHas(t *testing.T) {
	s := alone(t)
	s.groups(5)
	s.role("hardLimit: 10, workloads: {name: a}")
	s.check(s.direct("a").Set(t.Context(), 4).Err)
	workloadGate.Lock()
	defer workloadGate.Unlock()
	s.apply("%s", workload{name: "b", replicas: 5})
	s.apply("%s", roleManifest("r", "hardLimit: 10"))
	s.fails(s.direct("a").Set(t.Context(), 10), http.StatusForbidden, "hard limit of 10")
	s.grants("a", 10, 5, "hard limit of 10")
}

func TestFloorFollowsTheOwner(t *testing.T) {
	s := parallel(t)
	owner := s.product("copies: 3")
	s.apply("%s", workload{name: "a", replicas: 6, owner: owner})
	s.role("floorExpression: owner.spec.copies, hardLimitExpression: owner.spec.copies * 2")
	s.grants("a", 9, 6)
	s.product("copies: 5")
	s.grants("a", 1, 5)
	s.awaitFloor("r", 5)
	s.product("")
	s.awaitCondition("r", "Ready", "False/BoundsUnknown", "spec.floorExpression: no such key: copies")
	s.product("copies: 2")
	s.awaitCondition("r", "Ready", "True/")
	s.awaitCondition("r", "Stalled", "absent")
}

func TestUnknownBoundsNameFieldAndCause(t *testing.T) {
	t.Parallel()
	owned := func(s space, manifest string) {
		s.apply("%s", workload{name: "a", replicas: 3, owner: s.apply("%s", manifest)})
	}
	const product = "{apiVersion: test.plimsoll.io/v1, kind: Product, metadata: {name: o}, spec: {count: -2, many: [%s]}}"
	for name, tt := range map[string]struct {
		setUp      func(space)
		spec, want string
	}{
		"no owner":      {func(s space) { s.groups(3) }, "floorExpression: owner.spec.count", "spec.floorExpression: StatefulSet a has no controller owner"},
		"negative":      {func(s space) { owned(s, fmt.Sprintf(product, "")) }, "floorExpression: owner.spec.count", "gives a negative number"},
		"a secret":      {func(s space) { owned(s, "{apiVersion: v1, kind: Secret, metadata: {name: o}}") }, "floorExpression: size(owner.data)", "is a Secret"},
		"not permitted": {func(s space) { owned(s, "{apiVersion: v1, kind: ConfigMap, metadata: {name: o}}") }, "floorExpression: size(owner.data)", "grant it get, list and watch on configmaps"},
		"too costly": {
			func(s space) { owned(s, fmt.Sprintf(product, strings.Repeat("1, ", 400))) },
			"floorExpression: 'size(owner.spec.many.map(a, owner.spec.many.map(b, b)))'", "exceeds the cost limit",
		},
		"not shared": {
			func(s space) {
				owned(s, fmt.Sprintf(product, ""))
				s.apply("%s", workload{name: "b", owner: s.product("")})
			},
			"floorExpression: owner.spec.count", "do not share an owner",
		},
		"match":       {func(s space) { s.groups(3) }, "workloads: {name: a, match: workload.spec.nope}", "spec.workloads.match, for a: no such key: nope"},
		"a rule":      {func(s space) { s.groups(3) }, "groupRules: [{match: workload.spec.nope}]", "spec.groupRules[0].match, for a"},
		"stoppedWhen": {func(s space) { s.groups(3) }, "stoppedWhen: owner.spec.stop", "spec.stoppedWhen: "},
	} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t)
			tt.setUp(s)
			s.role(tt.spec)
			s.awaitCondition("r", "Ready", "False/BoundsUnknown", tt.want)
			s.awaitScalers(strings.Split("ab", "")[:len(s.counts())]...)
			s.grants("a", 1, 3, tt.want)
		})
	}
	t.Run("syntax", func(t *testing.T) {
		t.Parallel()
		s := space{T: t, ns: unguarded}
		s.groups(3)
		s.role("hardLimitExpression: 'owner.('")
		s.awaitCondition("r", "Ready", "False/BoundsUnknown", "spec.hardLimitExpression: does not compile: 1:")
		s.awaitScalers("a")
		s.grants("a", 5, 3, "does not compile")
	})
}

func TestGroupsFollowTheirConfiguration(t *testing.T) {
	s := parallel(t)
	s.groups(2, 2, 9)
	s.role(`workloads: {selector: {matchLabels: {role: r}}, match: "workload.metadata.name != 'c'"}, floor: 4,
		groupRules: [{match: "has(workload.spec.template.metadata.labels.votes)", autoscaling: Forbidden}]`)
	s.awaitScalers("a", "b")
	s.apply("%s", workload{name: "b", replicas: 2, podLabels: "votes: x"})
	s.awaitScalers("a")
	s.grants("a", 1, 2, "its other groups hold 2")
	s.namedRole("team", "workloads: {name: a}, autoscaling: Forbidden")
	s.awaitScalers()
	s.awaitRole("r", func(status plimsoll.ScalingRoleStatus) error {
		return differ([]plimsoll.GroupStatus{{Name: "a", Autoscaling: "Forbidden", Replicas: 2, Floor: 2}, {Name: "b", Autoscaling: "Forbidden", Replicas: 2, Floor: 2}}, status.Groups)
	})
	s.hasCounts(2, 2, 9)
}

func TestAllKindsBehaveAlike(t *testing.T) {
	t.Parallel()
	for kind, groupVersion := range map[string]string{"StatefulSet": "apps/v1", "Deployment": "apps/v1", "Pool": "test.plimsoll.io/v1"} {
		t.Run(kind, func(t *testing.T) {
			s := parallel(t)
			direct := scaleclient.New(env.Admin).Of(groupVersion, strings.ToLower(kind)+"s", s.ns, "a")
			await := func(want int32) {
				t.Helper()
				s.eventually(func() error { return differ(want, direct.Get(t.Context()).Spec.Replicas) })
			}
			s.apply("%s", workload{kind: kind, name: "a", replicas: 2})
			s.apply("%s", workload{kind: kind, name: "b", replicas: 1})
			role := fmt.Sprintf("workloads: {apiVersion: %s, kind: %s, selector: {matchLabels: {role: r}}}, floor: 3, hardLimit: 4", groupVersion, kind)
			s.role(role)
			s.grants("a", 9, 3, "hard limit of 4")
			await(3)
			s.contains(s.scaler("a").Get(t.Context()).Status.Selector, "group=a")
			s.role(role + ", stopped: true")
			await(0)
			s.role(role)
			await(3)
			s.awaitEarlier()

			s.fails(direct.Set(t.Context(), 0), http.StatusForbidden, "A count of 2 would pass")
			_, err := s.applyAs("test", workload{kind: kind, name: "a", replicas: 5}.String())
			s.contains(fmt.Sprint(err), "Requested 5 replicas, but")
			_, err = s.applyAs("test", workload{kind: kind, name: "c", replicas: 1}.String())
			s.contains(fmt.Sprint(err), "Nothing was changed")

			s.role(role + ", directWrites: Clamp")
			// The guard answers 429 until kube-apiserver has the role's groups on its list of those to clamp.
			s.eventually(func() error {
				answer := direct.Update(t.Context(), 0)
				if answer.Code != http.StatusTooManyRequests && answer.Code != http.StatusConflict {
					s.contains(fmt.Sprint(answer.Warning, answer.Err), "granted 2")
				}
				return answer.Err
			})
			await(2)
			s.apply("%s", workload{kind: kind, name: "a", replicas: 3})
			await(3)
			s.apply("%s", workload{kind: kind, name: "a", replicas: unset})
			await(2)
		})
	}
}

func TestUnavailableKindsSayWhatIsMissing(t *testing.T) {
	s := parallel(t)
	for kind, want := range map[string]string{
		"Product": "has no /scale", "Stranger": "add it to the chart's extraKinds", "Latecomer": "Latecomer.test.plimsoll.io is not installed",
	} {
		s.namedRole(strings.ToLower(kind), "floor: 2, workloads: {apiVersion: test.plimsoll.io/v1, name: a, kind: "+kind+"}")
		s.awaitCondition(strings.ToLower(kind), "Ready", "False/KindUnavailable", want)
	}
	s.check(env.Apply(t.Context(), testKind("Latecomer", plainScale)))
	s.awaitCondition("latecomer", "Ready", "True/NoWorkloads")
	s.apply("{apiVersion: test.plimsoll.io/v1, kind: Latecomer, metadata: {name: a}, spec: {replicas: 4}}")
	s.awaitScalers("a")
	s.eventually(func() error { return mentions(s.scaler("a").Set(t.Context(), 1).Warning, "granted 2") })
	s.kubectl("delete crd latecomers.test.plimsoll.io")
	s.awaitCondition("latecomer", "Ready", "False/KindUnavailable")
	s.awaitScalers()
}
