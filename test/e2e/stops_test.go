//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

func TestStopBeatsEveryFloorAndTheSizeComesBack(t *testing.T) {
	s := parallel(t)
	s.groups(4, 1, 0)
	const role = "floor: 3, groupRules: [{name: b, autoscaling: Forbidden}]"
	s.role(role + ", stopped: true")
	s.namedRole("team", "floor: 5, emergency: {replicas: 2}, outOfBounds: Correct")
	s.awaitCounts(0, 0, 0)
	s.awaitCondition("r", "Stopped", "True/StoppedBySpec")
	s.denies("a", 2, "role r is stopped")
	s.refused("scale sts/b --replicas=1", "role r is stopped")
	event := s.awaitEvent("StatefulSet/a", "Stopped", "Scaled a from 4 to 0: role r is stopped.")
	s.equal("Stopped", s.awaitSpan(event, "plimsoll.move").Attributes["plimsoll.reason"])

	// A second stop outlasts the first, and must not cost the earlier counts.
	s.namedRole("team", "stopped: true")
	s.role(role)
	s.denies("a", 2, "role team is stopped")
	s.namedRole("team", "")
	s.awaitCounts(4, 1, 0)
	s.awaitEvent("ScalingRole/r", "Restored", "from 0 to 4")
	s.awaitCondition("r", "Stopped", "absent")

	s.awaitEarlier()
	s.role("stopped: true")
	s.awaitCounts(0, 0, 0)
	s.role("hardLimit: 3")
	s.awaitCounts(2, 1, 0)
}

// resumeSlowly stops a group of 4 and resumes it, with a limit that cannot be evaluated. That
// holds open the moment in which the stop has ended and its earlier count is still due.
func (s space) resumeSlowly() {
	s.Helper()
	s.groups(4)
	s.role("stopped: true")
	s.awaitCounts(0)
	s.role("hardLimitExpression: owner.spec.limit, directWrites: Warn")
}

func TestASecondStopKeepsWhatTheGroupHasGrownTo(t *testing.T) {
	s := parallel(t)
	s.resumeSlowly()
	s.kubectl("scale sts/a --replicas=6")
	s.role("stopped: true, directWrites: Warn")
	s.awaitCounts(0)
	// What is written during a stop is no earlier count.
	s.kubectl("scale sts/a --replicas=9")
	s.awaitCounts(0)
	s.role("")
	s.awaitEarlier()
	s.hasCounts(6)
}

func TestARequestAfterTheCountIsBackIsNotUndone(t *testing.T) {
	s := parallel(t)
	s.resumeSlowly()
	s.kubectl("scale sts/a --replicas=4")
	s.grants("a", 2, 2)
	s.role("")
	s.awaitEarlier()
	s.hasCounts(2)
}

func (s space) awaitEarlier(want ...ledger.EarlierCount) {
	s.Helper()
	s.eventually(func() error {
		var stored ledger.Ledger
		return cmp.Or(s.get("r", &stored), differ(want, stored.Earlier))
	})
}

func TestOperatorStopAndResume(t *testing.T) {
	t.Parallel()
	for _, autoscaler := range []string{"keda", "hpa"} {
		for _, first := range []string{"owner", "count"} {
			t.Run(autoscaler+", "+first+" first", func(t *testing.T) {
				s := parallel(t)
				group := workload{name: "a", replicas: unset, pods: true, owner: s.product("stopped: false")}
				// The stand-in operator forces 0 for a stop, and otherwise leaves the count unset.
				operate := func(stopped bool) {
					if first == "count" {
						defer holdOwners()()
					}
					s.product(fmt.Sprint("stopped: ", stopped))
					if first == "owner" {
						s.awaitCondition("r", "Stopped", map[bool]string{true: "True/StoppedByOperator", false: "absent"}[stopped])
					}
					group.replicas = map[bool]int{true: 0, false: unset}[stopped]
					_, err := s.applyAs("operator", group.String())
					s.check(err)
					// Plimsoll has heard of the count once the role's status shows it.
					s.awaitRole("r", func(status plimsoll.ScalingRoleStatus) error { return differ(stopped, status.Replicas == 0) })
				}
				_, err := s.applyAs("operator", group.String())
				s.check(err)
				s.role("stoppedWhen: owner.spec.stopped")
				s.dial(4)
				if autoscaler == "keda" {
					s.temporary("%s", s.scaledObject(onScaler("a"), ""))
				} else {
					s.needsScaleToZero()
					s.temporary("%s", hpa(onScaler("a"), 0, 9))
				}
				s.awaitCounts(4)
				s.awaitEarlier(ledger.EarlierCount{Name: "a", Replicas: 4, Phase: ledger.Running})

				operate(true)
				s.awaitEarlier(ledger.EarlierCount{
					Name: "a", Replicas: 4, Phase: ledger.Due, Stop: ledger.StopByOperator, Generation: 1, Holder: ledger.Holder{APIGroup: "apps", Kind: "StatefulSet", Name: "a"},
				})
				if autoscaler == "keda" {
					s.awaitEvent("ScaledObject/k", "ScaleRefused", "role r is stopped")
				}
				s.hasCounts(0)
				// With no metric, only Plimsoll can bring the size back.
				s.dial("broken")
				operate(false)
				s.awaitCounts(4)
				s.awaitCondition("r", "Contested", "absent")
				s.dial(2)
				s.awaitCounts(2)
			})
		}
	}
}

func TestOneGroupHoldsUpNoOtherInAStop(t *testing.T) {
	s := parallel(t)
	s.force(3)
	s.apply("%s", workload{name: "b", replicas: 2})
	s.apply("%s", workload{name: "c", replicas: 2})
	s.denyPolicy("statefulsets", "apps", "object.metadata.name != 'b'")
	s.awaitRefusal("scale sts/b --replicas=1", "says no")
	calls := s.calls()
	s.role("stopped: true, directWrites: Warn")
	s.awaitCondition("r", "Contested", "True/", "bossy-operator")
	s.awaitEvent("ScalingRole/r", "ScaleFailed", "Could not scale b to 0", "says no")
	s.awaitCounts(3, 2, 0)
	if n := calls("write", "/statefulsets/a/scale"); n > 6 {
		t.Errorf("Plimsoll wrote the count of a %d times", n)
	}
}

func TestAStopLeavesAloneWhatMayNotBeInTheRole(t *testing.T) {
	s := parallel(t)
	s.apply("%s", workload{name: "a", replicas: 3, podLabels: "member: x"})
	s.apply("%s", workload{name: "b", replicas: 2})
	const role = `workloads: {selector: {matchLabels: {role: r}}, match: "workload.spec.template.metadata.labels.member == 'x'"}`
	s.role(role + ", stopped: true")
	s.acted("r")
	s.hasCounts(0, 2)
	s.grants("b", 0, 2, "unknown")
	s.role(role)
	s.awaitCounts(3, 2)
}

func TestAFailingGroupHoldsUpNoOther(t *testing.T) {
	s := parallel(t)
	s.groups(2, 2)
	s.role("")
	var failing atomic.Value
	s.intercept(func(w http.ResponseWriter, r *http.Request, apiserver http.Handler) {
		if strings.HasSuffix(r.URL.Path, fmt.Sprintf("/statefulsets/%s/scale", failing.Load())) {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		apiserver.ServeHTTP(w, r)
	})
	failing.Store("a")
	s.fails(s.scaler("a").Set(t.Context(), 3), http.StatusServiceUnavailable)
	s.role("emergency: {replicas: 7}")
	s.awaitCounts(2, 5)
	s.role("stopped: true")
	s.awaitCounts(2, 0)
	failing.Store("")
	s.awaitCounts(0, 0)
	failing.Store("a")
	s.role("")
	s.awaitCounts(0, 5)
	s.role("outOfBounds: Correct, groupRules: [{name: a, floor: 1}, {name: b, hardLimit: 3}]")
	s.awaitCounts(0, 3)
}

func TestAStoppedRoleIsReplaced(t *testing.T) {
	s := parallel(t)
	s.groups(5)
	s.role("stopped: true")
	s.awaitCounts(0)
	s.kubectl("delete scalingrole r")
	s.awaitEvent("StatefulSet/a", "LeftStopped", "Role r was deleted while it was stopped", "It had 5 replicas")
	s.role("stopped: true")
	s.acted("r")
	_, err := s.try(roleManifest("r", "stopped: true"), "replace", "--force", "-f", "-")
	s.check(err)
	s.acted("r")
	s.patch(s.parse(roleManifest("r", "")), "spec: {stopped: null}")
	s.awaitCounts(5)

	// A role that does not begin stopped restores nothing: registering changes no count.
	s.role("stopped: true")
	s.awaitCounts(0)
	s.kubectl("delete scalingrole r")
	s.role("")
	s.acted("r")
	s.hasCounts(0)
}

func TestADirectWriteIsNotOverwrittenByAnOlderCount(t *testing.T) {
	s := parallel(t)
	s.groups(5)
	s.role("")
	for round := range int32(6) {
		before, after := 5+round%2, 1+round%2
		s.check(s.direct("a").Set(t.Context(), before).Err)
		s.apply("%s", roleManifest("r", "stopped: true"))
		s.awaitCounts(0)
		watch, err := env.Kube.AppsV1().StatefulSets(s.ns).Watch(t.Context(), metav1.ListOptions{TimeoutSeconds: new(int64(90))})
		s.check(err)
		s.apply("%s", roleManifest("r", ""))
		for event := range watch.ResultChan() {
			if sts, ok := event.Object.(*appsv1.StatefulSet); ok && *sts.Spec.Replicas > 0 {
				s.equal(before, *sts.Spec.Replicas)
				break
			}
		}
		s.check(s.direct("a").Set(t.Context(), after).Err)
		watch.Stop()
		s.acted("r")
		s.hasCounts(int(after))
	}
}
