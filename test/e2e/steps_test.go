//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
	"github.com/plimsoll-io/plimsoll/test/scaleclient"
)

const drained = `leaveWhen: "pod.metadata.annotations.drained == 'true'"`

func (s space) awaitReason(scaler, reason string) {
	s.Helper()
	s.awaitScaler(scaler, func(status autoscaling.ScalerStatus) error {
		return differ(reason, cmp.Or(status.LastRefusal, &autoscaling.Refusal{}).Reason)
	})
}

func TestStepRules(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		role, pods, confirm string
		requested, granted  int32
		reason              string
	}{
		"a member is down":            {"floor: 3, scaleDown: {keepReady: Majority}", ".x...", "", 3, 4, "KeepReady"},
		"the one that is down leaves": {"floor: 3, scaleDown: {keepReady: Majority}", "....x", "", 3, 3, ""},
		"ten to five":                 {"floor: 3, scaleDown: {keepReady: Majority}", "..........", "", 5, 6, "KeepReady"},
		"six to three":                {"floor: 3, scaleDown: {keepReady: Majority}", "......", "", 3, 4, "KeepReady"},
		"the floor in ready pods":     {"floor: 3, scaleDown: {keepReady: Floor}", "xx...", "", 3, 5, "KeepReady"},
		"one at a time":               {"floor: 3, scaleDown: {maxStep: 1}", ".....", "", 1, 4, "MaxStep"},
		"on its way to a limit":       {"hardLimit: 3, scaleDown: {maxStep: 1}", ".....", "", 9, 4, "HardLimit"},
		"unconfirmed":                 {"scaleDown: {allow: Confirmed}", "uuuuuuuuu", "", 3, 9, "Unconfirmed"},
		"confirmed":                   {"scaleDown: {allow: Confirmed}", "uuuuuu", "6-to-3", 3, 3, ""},
		"another count":               {"scaleDown: {allow: Confirmed}", "uuuuuu", "6-to-3", 4, 6, "Unconfirmed"},
		"confirmed below the floor":   {"floor: 3, scaleDown: {allow: Confirmed}", "uuuuu", "5-to-1", 1, 5, "Unconfirmed"},
		"drained pods leave":          {"scaleDown: {" + drained + "}", "...d.d", "", 3, 5, "LeaveWhen"},
		"a fixed peer list":           {"scaleDown: {allow: Never}", "uuuuu", "", 4, 5, "Direction"},
		"which may grow":              {"scaleDown: {allow: Never}", "uuuuu", "", 7, 7, ""},
		"a failed scale-up is undone": {"scaleDown: {whenSettled: true}", "...uu", "", 1, 3, "Unsettled"},
		"up only when settled":        {"scaleUp: {whenSettled: true}", ".x", "", 3, 2, "Unsettled"},
	} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t)
			if s.running("a", tt.pods); tt.confirm != "" {
				s.confirm(tt.confirm)
			}
			s.role(tt.role)
			direct := s.direct("a")
			direct.Query = "dryRun=All"
			if answer := direct.Set(t.Context(), tt.requested); tt.reason == "" {
				s.check(answer.Err)
			} else {
				s.fails(answer, http.StatusForbidden, "Nothing was changed")
				s.equal(int(tt.granted) != len(tt.pods), strings.Contains(answer.Err.Error(), fmt.Sprintf("A count of %d would pass", tt.granted)))
			}
			s.contains(s.kubectl(fmt.Sprint("plimsoll explain a --replicas ", tt.requested)), fmt.Sprint("granted ", tt.granted), "STEP RULE")
			s.grants("a", tt.requested, tt.granted)
			s.awaitReason("a", tt.reason)
			s.hasCounts(int(tt.granted))
		})
	}
}

func TestASecondWriteGainsNothing(t *testing.T) {
	s := parallel(t)
	s.running("a", "..........")
	s.role("floor: 3, scaleDown: {keepReady: Majority}, directWrites: Clamp")
	s.contains(s.kubectl("scale sts/a --replicas=3"), "granted 6")
	s.grants("a", 3, 6, "a majority of 10")
	s.play("a", "......")
	s.grants("a", 3, 6, "a majority of 10")
}

func TestAnUpdateHoldsAStepDown(t *testing.T) {
	s := parallel(t)
	s.running("a", "...")
	s.role("scaleDown: {whenSettled: true}")
	_, err := s.applyAs("test", workload{name: "a", replicas: 2, pods: true, image: "v2"}.String())
	s.contains(fmt.Sprint(err), "also changes the pod template")
	s.apply("%s", workload{name: "a", replicas: 3, pods: true, image: "v2"})
	s.grants("a", 2, 3, "only when it is settled")
	s.contains(s.kubectl("plimsoll status"), "The next step waits: role r scales down only when it is settled")
	s.eventually(func() error {
		s.play("a", "...")
		return differ(int32(2), s.scaler("a").Set(t.Context(), 2).Spec.Replicas)
	})
}

func TestTwoGroupsAtOnceMakeOneStep(t *testing.T) {
	t.Parallel()
	for _, rule := range []string{"whenSettled: true", "interval: 1h", "keepReady: Majority"} {
		for _, route := range []string{"Scalers", "the guard", "both"} {
			t.Run(rule+" through "+route, func(t *testing.T) {
				s := parallel(t)
				s.running("a", "...")
				s.running("b", "...")
				s.role("scaleDown: {" + rule + "}")
				clients := s.throughEach(asEditor)
				atOnce(2, func(i int) {
					target := clients[i].Scaler(s.ns, "ab"[i:i+1])
					if route == "the guard" || route == "both" && i == 0 {
						target = s.direct("ab"[i : i+1])
					}
					target.Set(t.Context(), 1)
				})
				s.equal(4, s.sum())
			})
		}
	}
}

func TestOnePoolAtATime(t *testing.T) {
	s := parallel(t)
	s.groups(6, 6)
	s.role("floor: 6, scalerMode: PerRole, scaleDown: {maxStep: 1}")
	s.refused("scale sts/a --replicas=0", "A count of 5 would pass now", "plimsoll.io/confirm-scale=", "6-to-0")
	s.grants("r", 6, 11, "at most 1 at a time")
}

func TestAnIntervalSurvivesARestart(t *testing.T) {
	s := alone(t)
	s.groups(3, 3)
	s.role("scaleDown: {interval: 1h}")
	s.kubectl("scale sts/a --replicas=2")
	s.acted("r")
	held := s.scaler("b").Set(t.Context(), 2).Warning
	s.contains(held, "granted 3", "waits 1h0m0s between steps down, until ")
	s.restart()
	s.acted("r")
	s.grants("b", 2, 3, held)
	s.refused("scale sts/a --replicas=1", "between steps down")
	s.grants("b", 4, 4)
	s.role("scaleDown: {interval: 1ms}")
	s.grants("b", 2, 2)
}

func TestAConfirmationIsSpent(t *testing.T) {
	s := parallel(t)
	s.running("a", ".....")
	s.role("scaleDown: {allow: Confirmed}")
	git := func(replicas int, confirm string) error {
		_, err := s.applyAs("test", workload{name: "a", replicas: replicas, pods: true, confirm: confirm}.String())
		return err
	}
	s.check(git(3, "5-to-3"))
	s.awaitEvent("StatefulSet/a", "ScaleConfirmed", "admin used a confirmation to take a from 5 to 3")
	s.play("a", "...")
	s.check(git(5, "5-to-3"))
	s.play("a", ".....")
	s.contains(fmt.Sprint(git(3, "5-to-3")), "only if a person confirms it", "has been used", "confirm-scale- && kubectl annotate")
	s.grants("a", 3, 5)

	s.check(git(5, ""))
	s.check(git(5, "5-to-3"))
	s.eventually(func() error {
		answer := scaleclient.New(asHPA).Scaler(s.ns, "a").Update(t.Context(), 3)
		return mentions(answer.Warning, "granted 5", "counts only for a person")
	})
	s.grants("a", 3, 3)
	s.awaitEvent("StatefulSet/a", "ScaleConfirmed", "editor used")
}

func TestPodsThatCannotBeReadHoldTheCount(t *testing.T) {
	s := parallel(t)
	s.running("a", ".....")
	s.role("scaleDown: {keepReady: Majority}")
	s.intercept(func(w http.ResponseWriter, r *http.Request, apiserver http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/pods") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		apiserver.ServeHTTP(w, r)
	})
	s.grants("a", 4, 5, "needs to see the pods of a, but Plimsoll may not list pods")
	s.refused("scale sts/a --replicas=4", "may not list pods")
	s.grants("a", 6, 6)
}

func TestOnlyACorrectionObeysStepRules(t *testing.T) {
	s := parallel(t)
	s.running("a", ".....")
	const rules = "scaleDown: {maxStep: 1, whenSettled: true}, scaleUp: {allow: Never}"
	s.role("hardLimit: 3, outOfBounds: Correct, " + rules)
	s.acted("r")
	s.hasCounts(4)
	s.letGo("a-4")
	s.awaitCounts(3)
	s.role("emergency: {replicas: 6}, " + rules)
	s.awaitCounts(6)
	s.role("stopped: true, " + rules)
	s.awaitCounts(0)
	s.role(rules)
	s.awaitCounts(6)
}

func TestARoleThatWarnsHidesNoPodsFromOneThatDenies(t *testing.T) {
	s := parallel(t)
	s.running("a", ".....")
	s.role("scaleDown: {keepReady: Majority}")
	s.namedRole("team", "floor: 5, directWrites: Warn")
	s.contains(s.kubectl("scale sts/a --replicas=4"), "would have granted 5")
}

func TestADeploymentCountsOnlyItsOwnPods(t *testing.T) {
	s := parallel(t)
	s.apply("%s", workload{kind: "Deployment", name: "a", replicas: 2})
	s.apply("{apiVersion: v1, kind: Pod, metadata: {name: stranger, labels: {app: product, group: a}}, spec: {containers: [{name: main, image: other}]}}")
	s.role("workloads: {kind: Deployment, name: a}, scaleDown: {whenSettled: true}")
	s.eventually(func() error {
		pods, err := env.Kube.CoreV1().Pods(s.ns).List(t.Context(), metav1.ListOptions{})
		s.check(err)
		for _, pod := range pods.Items {
			err = cmp.Or(err, s.start(&pod, '.'))
		}
		return cmp.Or(err, differ(3, len(pods.Items)))
	})
	s.eventually(func() error { return differ(int32(1), s.scaler("a").Set(t.Context(), 1).Spec.Replicas) })
	s.grants("a", 0, 1, "only when it is settled")
}

func TestAuditReportsAStep(t *testing.T) {
	s := parallel(t)
	s.running("a", ".....")
	s.role("enforcement: Audit, scaleDown: {keepReady: Majority}")
	s.contains(s.kubectl("scale sts/a --replicas=1 --dry-run=server"), "would have granted 3")
	s.grants("a", 1, 1, "would have granted 3")
}

func TestAnAutoscalerOnItsWayIsQuiet(t *testing.T) {
	s := parallel(t)
	s.group(workload{name: "a", replicas: 7, pods: true})
	s.role("scaleDown: {maxStep: 1}")
	stepping := func() float64 {
		return s.metric("plimsoll_scale_requests_total", map[string]string{"outcome": "stepping", "reason": "MaxStep"})
	}
	before := stepping()
	s.dial(1)
	s.temporary("%s", hpa(onScaler("a"), 1, 9))
	s.awaitCounts(1)
	s.awaitEvent("Scaler/a", "ScaleRefused", "at most 1 at a time")
	// Each replica reports the first at once, and the rest after a minute.
	if n, steps := len(s.events("Scaler/a", "ScaleRefused")), stepping()-before; n > 4 || steps < 5 {
		t.Errorf("%g steps made %d Events", steps, n)
	}

	s.role("scaleDown: {allow: Confirmed}")
	s.awaitEvent("HorizontalPodAutoscaler/h", "CannotScaleDown", "scaleDown.allow: Confirmed")
}

func TestBadStepRulesAreRefused(t *testing.T) {
	s := parallel(t)
	for spec, want := range map[string][]string{
		"scaleDown: {maxStep: 0}":       {"spec.scaleDown.maxStep", "greater than or equal to 1"},
		"scaleUp: {interval: -1m}":      {"spec.scaleUp.interval", "not negative"},
		"scaleUp: {interval: 2d}":       {"spec.scaleUp.interval", "duration"},
		"scaleUp: {keepReady: Floor}":   {"spec.scaleUp.keepReady", "only for scaleDown"},
		"scaleDown: {keepReady: Floor}": {"spec.scaleDown.keepReady", "needs the role to have a floor"},
		"scaleDown: {leaveWhen: '1'}":   {"spec.scaleDown.leaveWhen", "type int, not bool"},
		"workloads: {apiVersion: test.plimsoll.io/v1, kind: Pool, name: a}, scaleDown: {leaveWhen: 'true'}": {"spec.scaleDown.leaveWhen", "needs a StatefulSet"},
	} {
		_, err := s.applyAs("test", roleManifest("r", spec))
		s.contains(fmt.Sprint(err), want...)
		out, _ := s.try(roleManifest("r", spec), "plimsoll", "lint", "-f", "-")
		s.contains(out, want...)
	}
}
