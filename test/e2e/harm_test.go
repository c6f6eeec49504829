//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// withClaims makes a StatefulSet whose claims go with its pods, and waits for them.
func (s space) withClaims(name string, replicas int) {
	s.Helper()
	s.apply("%s  persistentVolumeClaimRetentionPolicy: {whenScaled: Delete, whenDeleted: Delete}\n"+
		"  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}]",
		workload{name: name, replicas: replicas, pods: true})
	s.awaitClaims(name, replicas)
}

func (s space) awaitClaims(group string, want int) {
	s.Helper()
	s.eventually(func() error {
		var claims corev1.PersistentVolumeClaimList
		s.check(admin.List(s.Context(), &claims, client.InNamespace(s.ns), client.MatchingLabels{"group": group}))
		var kept int
		for _, claim := range claims.Items {
			// The StatefulSet controller dooms a claim by giving it to its pod.
			if owner := metav1.GetControllerOf(&claim); claim.DeletionTimestamp == nil && (owner == nil || owner.Kind != "Pod") {
				kept++
			}
		}
		return differ(want, kept)
	})
}

func TestPlimsollDeletesNoVolumeUnasked(t *testing.T) {
	t.Parallel()
	t.Run("a stop", func(t *testing.T) {
		s := parallel(t)
		s.groups(2)
		s.withClaims("b", 3)
		s.role("enforcement: Audit, stopped: true")
		s.awaitCondition("r", "Stalled", "True/WouldDeleteVolumes", "taking b to 0", "3-to-0")
		s.awaitCondition("r", "Stopped", "absent")
		s.grants("b", 0, 3, "whenScaled: Delete")
		s.acted("r")
		s.hasCounts(2, 3)
		s.awaitClaims("b", 3)

		s.kubectl("annotate sts/b plimsoll.io/confirm-scale=3-to-0")
		s.awaitCounts(0, 0)
		s.awaitClaims("b", 0)
		s.role("")
		s.awaitCounts(2, 3)
		s.role("stopped: true")
		s.awaitCondition("r", "Stalled", "True/WouldDeleteVolumes")
	})
	t.Run("a correction", func(t *testing.T) {
		s := parallel(t)
		s.withClaims("a", 5)
		s.role("hardLimit: 3, outOfBounds: Correct")
		s.awaitCondition("r", "Stalled", "True/WouldDeleteVolumes", "5-to-3")
		s.acted("r")
		s.awaitClaims("a", 5)
		s.confirm("5-to-3")
		s.awaitCounts(3)
		s.awaitClaims("a", 3)
		s.awaitCondition("r", "Stalled", "absent")
	})
	t.Run("a clamp", func(t *testing.T) {
		s := parallel(t)
		s.withClaims("a", 5)
		s.role("hardLimit: 3, directWrites: Clamp")
		s.grants("a", 9, 5, "would delete volumes")
		s.contains(s.kubectl("scale sts/a --replicas=9"), "granted 5")
		s.awaitClaims("a", 5)
		s.grants("a", 4, 4)
	})
	t.Run("a clamp of a whole role", func(t *testing.T) {
		s := parallel(t)
		s.withClaims("a", 3)
		s.withClaims("b", 3)
		s.role("hardLimit: 4, scalerMode: PerRole")
		s.grants("r", 9, 6)
		s.hasCounts(3, 3)
		s.grants("r", 4, 4)
	})
	t.Run("a refusal says what a confirmation deletes", func(t *testing.T) {
		s := parallel(t)
		s.withClaims("a", 3)
		s.role("removal: Confirmed, scaleDown: {allow: Confirmed}")
		s.refused("scale sts/a --replicas=2", "confirm-scale=3-to-2", "volumes of the pods that leave will be deleted")
		s.refused("delete sts/a", "confirm-scale=3-to-0", "volumes of the pods that leave will be deleted")
		s.grants("a", 2, 3, "will be deleted")
	})
}

func TestAGeneratedRoleKeepsAStopAndAnEmergency(t *testing.T) {
	s := parallel(t)
	s.bind("admin")
	s.groups(5)
	template, role := s.template("floor: 2"), "a-"+s.ns
	s.awaitScalers("a")
	patch := func(spec string) string {
		return fmt.Sprintf(`patch scalingrole %s --type=merge -p {"spec":{%s}}`, role, spec)
	}

	s.kubectl(patch(`"stopped":true`) + " --as=admin-user")
	s.awaitCounts(0)
	// Neither an edit of the template nor its own stop takes the person's away.
	for _, edit := range []string{"floor: 3, stopped: true", "floor: 4, stopped: false"} {
		s.patch(template, "spec: {role: {"+edit+"}}")
		s.awaitFloor(role, int32(edit[len("floor: ")]-'0'))
		s.awaitCondition(role, "Stopped", "True/StoppedBySpec")
	}
	s.kubectl(patch(`"stopped":false,"emergency":{"replicas":7}`))
	s.awaitCounts(7)
	s.awaitCondition(role, "Emergency", "True/Declared")

	s.refused(patch(`"hardLimit":4,"outOfBounds":"Correct"`), "ScalingRoleTemplate "+s.ns)
	s.patch(template, "spec: {role: {stopped: true}}")
	s.awaitCounts(0)
	s.refused(patch(`"stopped":false`), "ScalingRoleTemplate "+s.ns)
	s.patch(template, "spec: {role: {stopped: false}}")
	s.awaitCounts(7)

	s.refused("scale sts/a --replicas=1", "Somebody who has the ClusterRole plimsoll:break-glass, or may update ScalingRoleTemplate "+s.ns)
	s.refused("plimsoll break-glass "+role+" --for 1h --as=admin-user", "ClusterRole plimsoll:break-glass", "ScalingRoleTemplate "+s.ns)
}

func TestAnEmergencyPassesNoLimitUnderAudit(t *testing.T) {
	s := parallel(t)
	s.groups(1)
	s.role("enforcement: Audit, hardLimit: 2, emergency: {replicas: 6}")
	s.awaitCounts(2)
	s.acted("r")
	s.grants("a", 1, 2, "emergency")
	s.hasCounts(2)
}

func TestAnEmergencyThatHasEndedRaisesNoCount(t *testing.T) {
	t.Parallel()
	t.Run("under a limit", func(t *testing.T) {
		s := parallel(t)
		s.groups(3)
		s.role("hardLimit: 6, emergency: {replicas: 50}")
		s.awaitCounts(6)
		s.role("hardLimit: 60")
		if granted := s.scaler("a").Set(t.Context(), 5).Spec.Replicas; granted < 5 || granted > 6 {
			t.Errorf("a request for 5 got %d", granted)
		}
	})
	t.Run("during a stop", func(t *testing.T) {
		s := parallel(t)
		s.groups(3)
		s.role("stopped: true, emergency: {replicas: 50}")
		s.awaitCounts(0)
		s.role("")
		s.awaitEarlier()
		s.hasCounts(3)
	})
}

func TestACopyOfARedirectedAutoscalerKeepsItsOwnTarget(t *testing.T) {
	s := parallel(t)
	s.groups(3)
	s.role(redirect)
	s.temporary("%s", hpa(onStatefulSet, 1, 5))
	s.awaitTarget("hpa/h", scalerA)
	for name, target := range map[string]string{"scaler": onScaler("b"), "workload": "apiVersion: apps/v1, kind: StatefulSet, name: b"} {
		copied := s.parse(hpa(target, 8, 9))
		copied.SetName(name)
		copied.SetAnnotations(map[string]string{plimsoll.RedirectedFromAnnotation: "apps/v1/StatefulSet/a"})
		s.check(admin.Create(t.Context(), copied))
		s.equal(map[string]string(nil), copied.GetAnnotations())
		s.equal(true, strings.HasSuffix(s.target("hpa/"+name), " b"))
		s.kubectl("delete hpa " + name)
	}
}

func TestAPauseThatStepRulesCutShortIsAFinding(t *testing.T) {
	s := kedaOn(t, 5, "scaleDown: {maxStep: 1, interval: 1h}", 5)
	s.temporary("%s", s.scaledObject(onScaler("a"), "minReplicaCount: 1"))
	s.awaitScaledObjectReady()
	s.kubectl("annotate scaledobject k autoscaling.keda.sh/paused-replicas=0")
	s.awaitCounts(4)
	s.awaitFindings("AsksOnce k", "paused at 0 replicas, but the count is 4", "kubectl plimsoll scale -n "+s.ns+" a --replicas=0")
	s.kubectl("plimsoll scale a --replicas=0 --confirm")
	s.awaitFindings("")

	s.kubectl(`patch scaledobject k --type=merge -p {"spec":{"advanced":{"restoreToOriginalReplicaCount":true}}}`)
	s.awaitFindings("AsksOnce k", "status.originalReplicaCount", "kubectl plimsoll scale")
}
