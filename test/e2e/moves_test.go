//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/plimsoll-io/plimsoll/internal/records"
	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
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

func (s space) awaitEarlier(want ...records.EarlierCount) {
	s.Helper()
	s.eventually(func() error {
		var ledger records.Ledger
		return cmp.Or(s.get("r", &ledger), differ(want, ledger.Earlier))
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
				s.awaitEarlier(records.EarlierCount{Name: "a", Replicas: 4})

				operate(true)
				s.awaitEarlier(records.EarlierCount{Name: "a", Replicas: 4, Stop: records.StopByOperator, Generation: 1})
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

func TestCorrect(t *testing.T) {
	s := parallel(t)
	s.groups(1, 1)
	s.role("hardLimit: 1, outOfBounds: Correct")
	s.awaitCounts(1, 0)
	event := s.awaitEvent("ScalingRole/r", "Corrected", "Scaled b from 1 to 0: role r has a hard limit of 1.")
	s.awaitSpan(event, "plimsoll.write")

	// It waits while a bound is unknown.
	s.role("floor: 5, hardLimitExpression: owner.spec.count, outOfBounds: Correct")
	s.awaitCondition("r", "InBounds", "False/BelowFloor")
	s.hasCounts(1, 0)
	s.role("floor: 5, outOfBounds: Correct, groupRules: [{name: b, hardLimit: 3}]")
	s.awaitCounts(2, 3)
	s.awaitCondition("r", "InBounds", "True/")
}

func TestEmergencyPassesNoLimitAndLowersNoFloor(t *testing.T) {
	s := parallel(t)
	s.groups(2, 1)
	const role = "floor: 3, hardLimit: 6, groupRules: [{name: b, autoscaling: Forbidden}]"
	s.role(role + ", emergency: {replicas: 1}")
	s.grants("a", 0, 2, "a floor of 3")
	s.role(role + ", emergency: {replicas: 50}")
	s.awaitCounts(5, 1)
	s.awaitEvent("StatefulSet/a", "EmergencyRaised", "emergency floor of 50")
	s.awaitCondition("r", "Emergency", "True/Declared")
	s.grants("a", 2, 5, "emergency floor")
}

// force puts the count of a back whenever it changes, as an operator that sets it does.
func (s space) force(replicas int) (stop func()) {
	manifest := workload{name: "a", replicas: replicas}.String()
	_, err := s.applyAs("bossy-operator", manifest)
	s.check(err)
	w, err := env.Kube.AppsV1().StatefulSets(s.ns).Watch(s.Context(), metav1.ListOptions{})
	s.check(err)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for range w.ResultChan() {
			_, _ = s.applyAs("bossy-operator", manifest)
		}
	}()
	stop = func() { w.Stop(); <-done }
	s.Cleanup(stop)
	return stop
}

func TestContestedScalerBacksOff(t *testing.T) {
	s := parallel(t)
	stop := s.force(3)
	s.role("")
	calls := s.calls()
	for range 20 {
		if answer := s.scaler("a").Set(t.Context(), 5); answer.Err != nil {
			s.fails(answer, http.StatusServiceUnavailable, "backing off", "bossy-operator")
		}
		s.awaitCounts(3)
	}
	s.awaitCondition("r", "Contested", "True/", `"bossy-operator"`, "leave the count unset")
	if n := calls("write", "/statefulsets/a/scale"); n > 8 {
		t.Errorf("Plimsoll wrote the count %d times", n)
	}

	stop()
	_, err := s.applyAs("bossy-operator", workload{name: "a", replicas: unset}.String())
	s.check(err)
	s.eventually(func() error { return s.scaler("a").Set(t.Context(), 5).Err })
	s.awaitCondition("r", "Contested", "absent")
	s.hasCounts(5)
}

func TestContestedCorrectionBacksOff(t *testing.T) {
	s := parallel(t)
	s.force(3)
	calls := s.calls()
	s.role("hardLimit: 1, outOfBounds: Correct, directWrites: Warn")
	s.awaitEvent("ScalingRole/r", "Contested", "bossy-operator")
	s.awaitCondition("r", "InBounds", "False/")
	s.awaitEvent("StatefulSet/a", "ScaleWouldBeRefused")
	if n := calls("write", "/statefulsets/a/scale"); n > 3 {
		t.Errorf("Plimsoll wrote the count %d times", n)
	}
}

func TestAnEarlierContestHoldsUpNoStop(t *testing.T) {
	s := parallel(t)
	s.groups(3)
	s.role("")
	for range 3 {
		s.grants("a", 5, 5)
		s.groups(3)
	}
	s.awaitCondition("r", "Contested", "True/")
	var until time.Time
	s.eventually(func() (err error) {
		target := s.scaler("a")
		target.Query = "dryRun=All"
		_, rest, _ := strings.Cut(fmt.Sprint(target.Set(t.Context(), 5).Err), "backing off until ")
		stamp, _, _ := strings.Cut(rest, ",")
		until, err = time.Parse(time.RFC3339, stamp)
		return err
	})
	s.role("stopped: true")
	if stopped := s.awaitEvent("StatefulSet/a", "Stopped").EventTime; !stopped.Time.Before(until) {
		t.Errorf("the stop waited for the backoff to end at %s", until)
	}
}

func TestOneGroupHoldsUpNoOtherInAStop(t *testing.T) {
	s := parallel(t)
	s.force(3)
	s.apply("%s", workload{name: "b", replicas: 2})
	s.apply("%s", workload{name: "c", replicas: 2})
	s.denyPolicy("statefulsets", "apps", "object.metadata.name != 'b'")
	s.eventually(func() error {
		out, _ := s.try("", "scale", "sts/b", "--replicas=1", "--dry-run=server")
		return mentions(out, "says no")
	})
	calls := s.calls()
	s.role("stopped: true, directWrites: Warn")
	s.awaitCondition("r", "Contested", "True/", "bossy-operator")
	s.awaitEvent("ScalingRole/r", "ScaleFailed", "Could not scale b to 0", "says no")
	s.awaitCounts(3, 2, 0)
	if n := calls("write", "/statefulsets/a/scale"); n > 6 {
		t.Errorf("Plimsoll wrote the count of a %d times", n)
	}
}

func TestHPADrivesAWholeRole(t *testing.T) {
	s := parallel(t)
	for i, name := range []string{"a", "b", "c"} {
		s.apply("%s", workload{name: name, replicas: []int{1, 1, 0}[i], pods: true})
	}
	s.role("scalerMode: PerRole, hardLimit: 8, groupRules: [{name: b, hardLimit: 3}, {match: \"workload.metadata.name != 'b'\", hardLimit: 4}, {name: a, floor: 1}]")
	s.awaitScalers("r")
	s.awaitScaler("r", func(status autoscaling.ScalerStatus) error {
		return differ([]any{"app=product", int32(1), int32(8)}, []any{status.Selector, status.Floor, *status.Limit})
	})
	s.dial(6)
	s.temporary("%s", hpa(onScaler("r"), 1, 10))
	s.awaitCounts(2, 3, 1)
	s.dial(20)
	s.awaitEvent("Scaler/r", "ScaleRefused", "Requested 10 replicas, granted 8")
	s.hasCounts(3, 3, 2)
	s.dial(2)
	s.awaitCounts(1, 1, 0)
}

func TestPerRoleFailures(t *testing.T) {
	s := parallel(t)
	s.groups(1, 1, 1)
	s.role("scalerMode: PerRole, groupRules: [{name: c, autoscaling: Forbidden}]")
	s.awaitCondition("r", "Ready", "False/NoCommonSelector", "takes in the Forbidden group c")

	s.role("scalerMode: PerRole, hardLimit: 6")
	s.denyPolicy("statefulsets", "apps", "object.metadata.name != 'b'")
	s.eventually(func() error {
		out, _ := s.try("", "scale", "sts/b", "--replicas=2", "--dry-run=server")
		return mentions(out, "says no")
	})
	s.fails(s.scaler("r").Set(t.Context(), 6), http.StatusInternalServerError, "only some groups", "says no")
	s.hasCounts(2, 1, 1)
}

func TestCrashBetweenAnyTwoWrites(t *testing.T) {
	// One namespace for each point at which a change can be cut short.
	const role = "scalerMode: PerRole, floor: 3, hardLimit: 7"
	var spaces []space
	for range 4 {
		s := alone(t)
		s.groups(3, 2)
		s.role(role)
		spaces = append(spaces, s)
	}
	crash := func(points int, change func(space)) {
		var cut atomic.Int32
		for i, s := range spaces[:points] {
			var writes atomic.Int32
			s.intercept(func(w http.ResponseWriter, r *http.Request, apiserver http.Handler) {
				if r.Method != http.MethodGet && (strings.Contains(r.URL.Path, "/ledgers") || strings.HasSuffix(r.URL.Path, "/scale")) {
					// A write that lost a conflict has changed nothing, but is a fair place to die too.
					if n := int(writes.Add(1)); n > i+1 {
						if n == i+2 {
							cut.Add(1)
						}
						<-r.Context().Done()
						return
					}
				}
				apiserver.ServeHTTP(w, r)
			})
			change(s)
		}
		spaces[0].eventually(func() error { return differ(points, int(cut.Load())) })
		env.KillReplicas()
		for _, s := range spaces {
			interceptors.Delete(s.ns)
		}
		spaces[0].restart()
	}

	crash(4, func(s space) { s.apply("%s", roleManifest("r", role+", stopped: true")) })
	for _, s := range spaces {
		s.awaitCounts(0, 0)
	}
	crash(4, func(s space) { s.apply("%s", roleManifest("r", role)) })
	var sums []func() (int, int)
	for _, s := range spaces {
		s.awaitCounts(3, 2)
		s.awaitEarlier()
		sums = append(sums, s.watchSum())
	}
	crash(3, func(s space) { go s.scaler("r").Set(t.Context(), 0) })
	for i, s := range spaces {
		s.grants("r", 9, 7)
		if least, most := sums[i](); least < 3 || most > 7 {
			t.Errorf("cut after write %d, the sum went from %d to %d", i+1, least, most)
		}
	}
}

func TestEmergencyRecoversAcrossLeaders(t *testing.T) {
	s := alone(t)
	s.groups(3)
	s.role("floor: 3, emergency: {replicas: 40}")
	s.awaitCounts(40)
	s.role("floor: 3")
	var floors []int32
	watch := func(until int32) {
		s.awaitRole("r", func(status plimsoll.ScalingRoleStatus) error {
			if floors = append(floors, status.EmergencyFloor); status.EmergencyFloor > until {
				return mentions(condition(status.Conditions, "Emergency"), "not yet")
			}
			return nil
		})
	}
	watch(38)
	s.awaitCondition("r", "Emergency", "True/Recovering")

	// This is the one test in which a Lease runs out by itself.
	leader, err := env.Leader(t.Context())
	s.check(err)
	leader.Kill()
	s.eventually(func() error {
		target := s.scaler("a")
		target.Query = "dryRun=All"
		return mentions(target.Set(t.Context(), 3).Warning, "emergency floor")
	})
	watch(0)
	if next, err := env.Leader(t.Context()); err != nil || next == leader {
		t.Errorf("no other replica took the lead: %v", err)
	}
	s.check(env.StartReplicas(t.Context()))
	if slices.Reverse(floors); !slices.IsSorted(floors) {
		t.Errorf("the floor rose during the recovery; latest first: %v", floors)
	}
	s.awaitCondition("r", "Emergency", "absent")
	s.hasCounts(40)
	s.grants("a", 3, 3)
}
