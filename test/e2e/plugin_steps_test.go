//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestScaleTakesSafeSteps(t *testing.T) {
	t.Parallel()
	for _, autoscaling := range []string{"Allowed", "Forbidden"} {
		t.Run(autoscaling, func(t *testing.T) {
			s := parallel(t)
			s.running("a", ".....")
			s.role("autoscaling: " + autoscaling + ", floor: 1, scaleDown: {maxStep: 1, whenSettled: true, keepReady: Majority}")
			s.equal("a would go from 5 to 4.\na would go from 4 to 3.\n", s.kubectl("plimsoll scale a --replicas 3 --dry-run"))
			s.refused("plimsoll scale a --replicas 0", "cannot get to 0", "floor of 1")
			s.refused("plimsoll scale a --replicas 1", "cannot get to 1", "a majority of 5")
			s.hasCounts(5)

			s.eventually(func() error {
				out, _ := s.try("", strings.Fields("plimsoll scale a --replicas 3 --timeout 3s")...)
				return mentions(out, "Waiting: role r scales down only when it is settled", "--timeout of 3s is up")
			})
			s.hasCounts(4)
			done := make(chan string)
			go func() {
				out, err := s.try("", strings.Fields("plimsoll scale a --replicas 3 --timeout 90s")...)
				done <- fmt.Sprint(out, err)
			}()
			s.letGo("a-4")
			s.contains(<-done, "a: 4 to 3.\na is at 3.\n<nil>")
			s.equal(0, len(s.events("ScalingRole/r", "ScaleRefused"))+len(s.events("Scaler/a", "ScaleRefused")))
		})
	}
}

func TestScaleConfirms(t *testing.T) {
	s := parallel(t)
	s.running("a", "......")
	s.role("scaleDown: {allow: Confirmed, keepReady: Majority}")
	s.refused("plimsoll scale a --replicas 3", "add --confirm")
	s.contains(s.kubectl("plimsoll scale a --replicas 3 --confirm --dry-run"), "from 6 to 4", "from 4 to 3")
	// The same change is confirmed twice.
	for range 2 {
		s.contains(s.kubectl("plimsoll scale a --replicas 4 --confirm"), "a: 6 to 4.")
		s.play("a", "....")
		s.kubectl("plimsoll scale a --replicas 6")
		s.play("a", "......")
	}
}

func TestLintComparesAManifestWithTheCluster(t *testing.T) {
	s := parallel(t)
	s.running("a", ".....")
	const role = "scaleDown: {maxStep: 1, whenSettled: true}"
	s.role(role)
	lint := func(w workload, flags ...string) string {
		w.name, w.pods = "a", true
		out, _ := s.try(w.String()+"---\n"+roleManifest("r", role), append([]string{"plimsoll", "lint", "-f", "-"}, flags...)...)
		return out
	}
	s.contains(lint(workload{replicas: 2}, "--live"), "<stdin>:5: StatefulSet "+s.ns+"/a: spec.replicas: MaxStep: the cluster has 5", "fix: Set it to 4")
	s.contains(lint(workload{replicas: 4, image: "v2"}, "--live"), "Unsettled", "changes the pod template")
	s.contains(lint(workload{replicas: 4}, "--live"), "Problems: 0")
	s.contains(lint(workload{replicas: 2, confirm: "5-to-2"}, "--live"), "Problems: 0")
	s.contains(lint(workload{replicas: 2}), "unchecked", "spec.scaleDown", "Problems: 0")
}

func TestBreakGlassCommand(t *testing.T) {
	s := parallel(t)
	s.groups(3)
	s.template("floor: 3")
	role := "a-" + s.ns
	s.awaitCondition(role, "Guarded", "True/")
	s.refused("scale sts/a --replicas=1", "kubectl plimsoll break-glass -n "+s.ns+" "+role+" --for 1h")
	s.refused("plimsoll break-glass "+role+" --for 25h", "from 1s to 24h")
	s.refused("plimsoll break-glass "+role+" --for 1h --as=on-call", "forbidden")
	s.kubectl("create rolebinding on-call --clusterrole=plimsoll:break-glass --user=on-call")
	s.kubectl("create rolebinding edit --clusterrole=edit --user=on-call")
	s.eventually(func() error {
		_, err := s.try("", "plimsoll", "break-glass", role, "--for=1h", "--as=on-call")
		return err
	})
	s.awaitEvent("ScalingRole/"+role, "BreakGlass", "on-call put the role under Audit until")
	s.kubectl("scale sts/a --replicas=2")
	s.kubectl("plimsoll break-glass " + role + " --end --as=on-call")
	s.awaitEvent("ScalingRole/"+role, "BreakGlassEnded", "on-call")
	s.refused("scale sts/a --replicas=1", "floor of 3")

	// It allows nothing else, not even to somebody who may scale the workloads.
	s.role("floor: 1")
	s.refused(`patch scalingrole r --type=merge -p {"spec":{"stopped":true}} --as=on-call`, "may change only the annotation")
	s.refused("label scalingrole r x=y --as=on-call", "may change only the annotation")
	s.kubectl("delete rolebinding edit")
	s.kubectl("plimsoll break-glass r --for 1m --as=on-call")
}
