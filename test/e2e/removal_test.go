//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const confirmedRemoval = "autoscaling: Forbidden, removal: Confirmed"

func TestRemovalNeedsAConfirmation(t *testing.T) {
	s := parallel(t)
	s.groups(3, 3, 0)
	s.role(confirmedRemoval + ", directWrites: Clamp")
	const way = "kubectl annotate --overwrite -n "
	s.refused("delete sts/a", "role r lets a be deleted", way+s.ns+" statefulsets.apps/a plimsoll.io/confirm-scale=3-to-0")
	s.refused("label sts/a role=other --overwrite", "leave the role")
	s.refused("label sts/a role-", "leave the role")
	out, _ := s.try(workload{name: "a", replicas: 3}.String(), "replace", "--force", "-f", "-")
	s.contains(out, "3-to-0")
	s.awaitEvent("ScalingRole/r", "ScaleRefused", "3-to-0")
	s.kubectl("delete sts/c")
	s.contains(fmt.Sprint(env.Kube.AppsV1().StatefulSets(s.ns).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{})), "3-to-0")
	s.kubectl("label sts/a team=x")
	s.hasCounts(3, 3)

	s.confirm("2-to-0")
	s.refused("delete sts/a", "3-to-0")
	s.refused("annotate --overwrite sts/a plimsoll.io/confirm-scale=yes", "metadata.annotations[plimsoll.io/confirm-scale]", "such as 5-to-3")
	s.confirm("3-to-0")
	s.kubectl("delete sts/a")
	s.awaitEvent("ScalingRole/r", "ScaleConfirmed", "admin used a confirmation to take a from 3 to 0")
	// Git brings both back, and the confirmation is spent.
	s.apply("%s", workload{name: "a", replicas: 3, confirm: "3-to-0"})
	s.refused("delete sts/a", "3-to-0")
	// It may arrive in the edit itself.
	s.apply("%s", workload{name: "b", replicas: 3, labels: "role: other", confirm: "3-to-0"})

	s.role(confirmedRemoval + ", directWrites: Warn")
	s.contains(s.kubectl("delete sts/a"), "Warning:", "would have granted 3")
}

func TestLeavingByAMatchIsARemoval(t *testing.T) {
	s := parallel(t)
	s.apply("%s", workload{name: "a", replicas: 3, podLabels: "votes: x"})
	s.role(`workloads: {name: a, match: "has(workload.spec.template.metadata.labels.votes)"}, ` + confirmedRemoval)
	_, err := s.applyAs("test", workload{name: "a", replicas: 3}.String())
	s.contains(fmt.Sprint(err), "leave the role")
}

func TestAnOwnerTakesItsGroupsAlong(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct{ owner, cascade string }{
		"background":                 {"test.plimsoll.io/v1, kind: Product", "background"},
		"foreground":                 {"test.plimsoll.io/v1, kind: Product", "foreground"},
		"of a kind that is not read": {"v1, kind: ConfigMap", "foreground"},
	} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t)
			owner := s.apply("{apiVersion: %s, metadata: {name: o}}", tt.owner)
			s.apply("%s", workload{name: "a", replicas: 3, owner: owner})
			s.role(confirmedRemoval)
			s.refused("delete sts/a", "3-to-0")
			s.kubectl("delete " + owner.GetKind() + "/o --cascade=" + tt.cascade)
			s.awaitCounts()
		})
	}
	t.Run("by its operator's finalizer", func(t *testing.T) {
		s := parallel(t)
		owner := s.product("")
		s.patch(owner, "metadata: {finalizers: [test.plimsoll.io/hold]}")
		s.apply("%s", workload{name: "a", replicas: 3, owner: owner})
		s.role(confirmedRemoval)
		s.kubectl("delete product/product --wait=false")
		s.kubectl("delete sts/a")
	})
}

func TestOrphanedPodsAreAdoptedAsAStep(t *testing.T) {
	s := parallel(t)
	s.running("a", ".....")
	s.role(confirmedRemoval + ", scaleDown: {maxStep: 1}")
	s.kubectl("delete sts/a --cascade=orphan")
	_, err := s.applyAs("test", workload{name: "a", replicas: 2, pods: true}.String())
	s.contains(fmt.Sprint(err), "Requested 2 replicas, but")
	s.apply("%s", workload{name: "a", replicas: 5, pods: true})
}

func TestANamespaceIsDeletedWhileItsGroupsAreHeld(t *testing.T) {
	up, down := alone(t), alone(t)
	for _, s := range []space{up, down} {
		s.groups(3)
		s.role(confirmedRemoval)
		s.awaitListed("r")
	}
	t.Cleanup(func() {
		up.check(env.Install(context.Background()))
		up.restart()
	})
	up.deleteNamespace()

	// An APIService that is down hangs every namespace, whatever the guard does.
	env.KillReplicas()
	down.kubectl("delete apiservice v1alpha1.autoscaling.plimsoll.io")
	down.awaitRefusal("delete sts/a", "failed calling webhook")
	down.deleteNamespace()
}
