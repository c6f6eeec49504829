//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/plimsoll-io/plimsoll/test/cluster"
	"github.com/plimsoll-io/plimsoll/test/scaleclient"
)

func TestQuorumCannotBeScaledByHand(t *testing.T) {
	s := parallel(t)
	s.apply("%s", workload{name: "a", replicas: 3, owner: s.product("")})
	s.role("autoscaling: Forbidden, floor: 3, hardLimit: 3, explanation: They vote.")
	const sentence = "Nothing was changed. Requested 1 replica, but role r has a floor of 3. They vote."
	s.refused("scale sts/a --replicas=2 --dry-run=server", "floor of 3")
	for range 3 {
		s.fails(scaleclient.New(asEditor).StatefulSet(s.ns, "a").Set(t.Context(), 1), http.StatusForbidden, sentence)
	}
	s.refused("scale sts/a --replicas=0", "Requested 0 replicas")
	s.hasCounts(3)
	for _, object := range []string{"ScalingRole/r", "Product/product", "StatefulSet/a"} {
		event := s.awaitEvent(object, "ScaleRefused", sentence)
		s.equal("denied", s.awaitSpan(event, "plimsoll.scale").Attributes["plimsoll.outcome"])
		s.awaitEvent(object, "ScaleRefused", "Requested 0 replicas")
		s.equal(2, len(s.events(object, "ScaleRefused")))
	}
}

func TestWarnLetsItPass(t *testing.T) {
	s := parallel(t)
	s.groups(3)
	s.role("floor: 3, directWrites: Warn")
	s.contains(s.kubectl("scale sts/a --replicas=1"), "Warning: Requested 1 replica, would have granted 3")
	s.hasCounts(1)
	// The strictest role that objects decides.
	s.namedRole("team", "hardLimit: 4, directWrites: Clamp")
	s.namedRole("vendor", "hardLimit: 6")
	s.contains(s.kubectl("scale sts/a --replicas=5"), "granted 4")
	s.refused("scale sts/a --replicas=7", "role vendor")
	s.hasCounts(4)
}

func TestSecondSchedulerIsRefusedAtCreation(t *testing.T) {
	s := parallel(t)
	s.template("hardLimit: 1")
	s.eventually(func() error {
		// No role exists yet.
		out, _ := s.try(workload{name: "a", replicas: 2, labels: "role: r, instance: x"}.String(), "create", "--dry-run=server", "-f", "-")
		return mentions(out, "A count of 1 would pass")
	})
	s.apply("%s", workload{name: "a", replicas: unset, labels: "role: r, instance: x"})
	_, err := s.applyAs("test", workload{name: "b", replicas: 1, labels: "role: r, instance: x"}.String())
	s.contains(fmt.Sprint(err), "Requested 1 replica, but", "hard limit of 1")
	s.hasCounts(1)
}

func TestAutoscalersCannotResizeAForbiddenGroup(t *testing.T) {
	t.Parallel()
	for _, autoscaler := range []string{"HPA", "KEDA"} {
		t.Run(autoscaler, func(t *testing.T) {
			s := kedaOn(t, 3, "autoscaling: Forbidden, hardLimit: 9, directWrites: "+map[string]string{"HPA": "Deny", "KEDA": "Clamp"}[autoscaler], 0)
			manifest, requested := hpa(onStatefulSet, 1, 5), "Requested 1 replica"
			if autoscaler == "KEDA" {
				manifest, requested = s.scaledObject(onStatefulSet, ""), "Requested 0 replicas"
			}
			out, err := s.try(manifest, "create", "--dry-run=server", "-f", "-")
			s.check(err)
			s.contains(out, "Warning: TargetsForbiddenRole")
			s.temporary("%s", manifest)
			s.awaitEvent("StatefulSet/a", "ScaleRefused", requested, "role r forbids autoscaling a")
			s.hasCounts(3)
			s.kubectl("scale sts/a --replicas=4")
		})
	}
}

func TestBreakGlass(t *testing.T) {
	s := parallel(t)
	s.groups(3)
	s.role("floor: 3")
	annotate := func(value string) { s.kubectl("annotate --overwrite scalingrole r plimsoll.io/audit-until=" + value) }
	in := func(d time.Duration) string { return time.Now().Add(d).UTC().Format(time.RFC3339) }
	for value, why := range map[string]string{in(25 * time.Hour): "more than 24 hours ahead", "tomorrow": "not an RFC 3339 time"} {
		annotate(value)
		s.awaitEvent("ScalingRole/r", "BreakGlassIgnored", why)
		s.refused("scale sts/a --replicas=1", "floor of 3")
	}
	annotate(in(time.Hour))
	s.contains(s.kubectl("scale sts/a --replicas=2"), "would have granted 3")
	s.awaitEvent("ScalingRole/r", "BreakGlass", "under Audit until")
	annotate(in(3 * time.Second))
	s.awaitCondition("r", "Ready", "True/Enforced")
	s.refused("scale sts/a --replicas=1", "floor of 3")
}

func TestGuardDoesNoHarm(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"Deny", "Clamp"} {
		t.Run(mode, func(t *testing.T) {
			s := parallel(t)
			s.role("floorExpression: owner.spec.copies, stoppedWhen: owner.spec.stopped, directWrites: " + mode)
			owner := s.product("copies: 3, stopped: false")
			operate := func(image string, counts ...int) {
				t.Helper()
				for i, n := range counts {
					s.apply("%s", workload{name: string(rune('a' + i)), replicas: n, owner: owner, image: image})
				}
				s.hasCounts(counts...)
			}
			operate("v1", 1, 1, 1)

			s.product("copies: 5, stopped: false")
			s.awaitCondition("r", "InBounds", "False/")
			operate("v2", 1, 1, 1)
			operate("v2", 2, 1, 1)

			// From here on, the guard's cache of the owner is out of date.
			defer holdOwners()()
			s.product("copies: 2, stopped: false")
			operate("v2", 1, 1, 0)
			s.product("copies: 2, stopped: true")
			operate("v2", 0, 0, 0)
			s.product("copies: 2, stopped: false")
			operate("v2", 1, 1, 0)
		})
	}
}

// forcesInVain applies a count of 2 again and again against a hard limit of 1 under Clamp.
func (s space) forcesInVain(w workload, resource string) {
	s.Helper()
	generation := s.apply("%s", w).GetGeneration()
	for range 5 {
		s.equal(generation, s.apply("%s", w).GetGeneration())
	}
	s.equal("1", s.kubectl("get "+resource+" "+w.name+" -o jsonpath={.spec.replicas}"))
}

func TestClampUnderAnOperatorThatForces(t *testing.T) {
	s := parallel(t)
	s.role("hardLimit: 1, directWrites: Clamp, outOfBounds: Correct")
	calls, w := s.calls(), workload{name: "a", replicas: 2, pods: true}
	s.forcesInVain(w, "sts")
	s.kubectl("wait --for=jsonpath={.status.replicas}=1 --timeout=90s sts/a")
	// An apply that changed the object would wake the operator again.
	s.eventually(func() error {
		return differ(s.apply("%s", w).GetResourceVersion(), s.apply("%s", w).GetResourceVersion())
	})
	s.awaitEvent("StatefulSet/a", "SuccessfulCreate", "a-0")
	s.equal(1, len(s.events("StatefulSet/a", "SuccessfulCreate")))
	s.equal(0, calls("write", "/statefulsets/"))
	s.awaitCondition("r", "Contested", "absent")
}

// It runs alone, to have kube-apiserver's count of calls to itself.
func TestGuardSeesOnlyChangesOfCount(t *testing.T) {
	s := alone(t)
	s.groups(3)
	s.role("floor: 1")
	s.awaitListed("r")
	calls := func() (calls float64) {
		page, err := env.Kube.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(t.Context())
		s.check(err)
		for _, name := range []string{"statefulsets.apps.open", "needs-an-answer.statefulsets.list", "clamp.statefulsets.list"} {
			n, err := cluster.Sum(page, "apiserver_admission_webhook_request_total", map[string]string{"name": name + ".plimsoll.io"})
			s.check(err)
			calls += n
		}
		return calls
	}
	before := calls()
	s.apply("%s", workload{name: "a", replicas: 3, image: "v2"})
	s.kubectl("scale sts/a --replicas=3")
	s.grants("a", 4, 4)
	space{T: t, ns: metav1.NamespaceSystem}.temporary("%s", workload{name: "a", replicas: 0})
	s.equal(before, calls())
	s.check(s.direct("a").Set(t.Context(), 5).Err)
	s.equal(before+1, calls())

	// A write that the list holds comes twice, and is judged once.
	denials := s.metric("plimsoll_scale_requests_total", map[string]string{"outcome": "denied"})
	s.fails(s.direct("a").Set(t.Context(), 0), http.StatusForbidden, "needs-an-answer")
	s.awaitEvent("ScalingRole/r", "ScaleRefused")
	s.equal(denials+1, s.metric("plimsoll_scale_requests_total", map[string]string{"outcome": "denied"}))
}

func TestNothingIsRefusedInATerminatingNamespace(t *testing.T) {
	s := parallel(t)
	sts := s.apply("%s", workload{name: "a", replicas: 3})
	s.role("floor: 3")
	// A pod that will not go holds the rest up, since pods are deleted first.
	s.kubectl("wait --for=create --timeout=90s pod/a-0")
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.ns, Name: "a-0"}}
	s.patch(pod, "metadata: {finalizers: [test.plimsoll.io/hold]}")
	s.kubectl("delete namespace " + s.ns + " --wait=false")
	s.eventually(func() error {
		return scaleclient.New(asEditor).StatefulSet(s.ns, sts.GetName()).Set(t.Context(), 0).Err
	})
	s.patch(pod, "metadata: {finalizers: []}")
}

func TestARoleSaysWhenItIsNotGuarded(t *testing.T) {
	s := alone(t)
	s.apply("%s", workload{kind: "Pool", name: "a", replicas: 3})
	s.role("workloads: {apiVersion: test.plimsoll.io/v1, kind: Pool, name: a}, floor: 3")
	s.awaitCondition("r", "Guarded", "True/Covered")
	t.Cleanup(func() { s.check(env.Install(context.Background())) })
	webhooks := func(patch string) {
		_, err := s.try("", "patch", "validatingwebhookconfiguration/plimsoll", "--field-manager=helm", "--type=strategic", "-p", patch)
		s.check(err)
	}
	webhooks(`{"webhooks": [{"name": "pools.test.plimsoll.io.open.plimsoll.io", "$patch": "delete"}]}`)
	s.awaitCondition("r", "Guarded", "False/KindNotCovered", "pools.test.plimsoll.io", "extraKinds")

	pools := func(path string) string {
		return strings.Replace(env.Values[0], ", replicasPath: .spec.size.wanted", path, 1)
	}
	s.check(env.Install(t.Context(), pools(", replicasPath: .spec.replicas")))
	s.awaitCondition("r", "Ready", "False/WrongReplicasPath", "to .spec.size.wanted")
	s.contains(s.kubectl("plimsoll status"), "Guarded=False (WrongReplicasPath)")
	s.eventually(func() error {
		return differ(true, s.metric("plimsoll_roles_by_state", map[string]string{"state": "Unguarded"}) > 0)
	})

	// Without a path, every change to the spec reaches the guard.
	s.check(env.Install(t.Context(), pools("")))
	s.awaitCondition("r", "Guarded", "True/")
	s.awaitRefusal(`patch pool a --type=merge -p {"spec":{"size":{"wanted":1}}}`, "floor of 3")

	s.check(env.Install(t.Context(), "guard: {excludedNamespaces: ["+s.ns+"]}"))
	s.awaitCondition("r", "Guarded", "False/NamespaceExcluded", "guard.excludedNamespaces")
	s.kubectl("delete validatingwebhookconfiguration/plimsoll")
	s.awaitCondition("r", "Guarded", "False/GuardOff", "guard.enabled")
	s.check(env.Install(t.Context()))
	s.awaitRefusal(`patch pool a --type=merge -p {"spec":{"size":{"wanted":1}}}`, "floor of 3")
}
