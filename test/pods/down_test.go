//go:build pods

package pods

import (
	"context"
	"strings"
	"syscall"
	"testing"

	"github.com/plimsoll-io/plimsoll/test/node"
	"github.com/plimsoll-io/plimsoll/test/outage"
)

func TestTheGuardHoldsWhilePlimsollIsDown(t *testing.T) {
	s, own := begin(t), plimsoll(t)
	kubectl := func(stdin string, args ...string) (string, error) {
		return env.Run(context.Background(), stdin, "kubectl", append(args, "--namespace="+s.ns)...)
	}
	holds := func(while string) {
		t.Helper()
		if wrong := outage.Check(kubectl); len(wrong) > 0 {
			t.Fatalf("while the replicas are %s:\n%s", while, strings.Join(wrong, "\n"))
		}
	}
	own.install("guard: {timeoutSeconds: 2}")
	s.check(outage.Prepare(kubectl))
	s.statefulSet("running", 2)
	s.role("running", "floor: 2, removal: Confirmed")
	s.kubectl("wait scalingrole/running --timeout=3m --for=condition=Guarded")
	s.awaitPods("app=running", 2)

	// The kubelet would restart a frozen replica after its liveness probe and its grace period, which take over a minute.
	var thaws []func()
	for _, pod := range own.awaitRest() {
		thaws = append(thaws, own.freeze(&pod))
	}
	holds("paused")
	for _, thaw := range thaws {
		thaw()
	}

	t.Log("A bad rollout can be undone. On a cordoned node, nothing takes the place of the pods that are killed.")
	t.Cleanup(func() { s.kubectl("uncordon " + node.Name) })
	s.kubectl("cordon " + node.Name)
	pods := own.awaitRest()
	own.kubectl("set image deployment/plimsoll plimsoll=plimsoll:missing")
	for _, pod := range pods {
		own.kubectl("delete pod --wait=false " + pod.Name)
		s.check(env.Signal(&pod, syscall.SIGKILL))
	}
	holds("killed")
	own.kubectl("rollout undo deployment/plimsoll")
	s.kubectl("uncordon " + node.Name)
	own.awaitRest()
	s.eventually(func() error {
		out, _ := s.try("", "scale sts/running --replicas=1 --dry-run=server")
		return mentions(out, "floor of 2")
	})

	own.kubectl("scale deployment/plimsoll --replicas=0")
	own.awaitPods(replicaLabel, 0)
	holds("scaled to 0")
	s.kubectl("drain " + node.Name + " --timeout=3m --pod-selector=app=running")
	s.kubectl("uncordon " + node.Name)

	own.helm("uninstall plimsoll --no-hooks")
	s.eventually(func() error { _, err := s.try("", "scale sts/running --replicas=1"); return err })
	s.kubectl("delete sts/running")
	s.equal("", s.kubectl("get mutatingwebhookconfigurations,validatingwebhookconfigurations,validatingadmissionpolicies --output=name --selector="+replicaLabel))
	own.kubectl("delete namespace " + own.ns + " --timeout=3m")
}
